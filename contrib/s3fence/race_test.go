package s3fence_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/redfence/redfence/contrib/s3fence"
	"github.com/redfence/redfence/fencing"
)

// atCommit passes the request that follows a write's upload to h, once.
func atCommit(h hook) hook {
	var uploaded, done bool
	return func(r *http.Request) (*http.Response, error) {
		if uploaded && !done {
			done = true
			return h(r)
		}
		uploaded = r.Method == http.MethodPut && strings.Contains(r.URL.Path, ".fence-data-")
		return send(r)
	}
}

// delayed lets meanwhile overtake a request that is on its way.
func delayed(meanwhile func()) hook {
	return func(r *http.Request) (*http.Response, error) {
		meanwhile()
		return send(r)
	}
}

// unanswered loses a request's reply, and runs meanwhile before the client knows.
func unanswered(meanwhile func()) hook {
	return func(r *http.Request) (*http.Response, error) {
		if resp, err := send(r); err == nil {
			_ = resp.Body.Close()
		}
		meanwhile()
		return nil, syscall.ECONNRESET
	}
}

func answer(status int) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}, nil
}

func TestNewHolderShutsOutAWriteOnItsWay(t *testing.T) {
	t.Parallel()
	for name, overtake := range map[string]func(b bucket, value string){
		"Read":           func(b bucket, value string) { b.key("k").Holds(2, value) },
		"SharedRead":     func(b bucket, value string) { b.key("k").Shares(2, value) },
		"UnchangedWrite": func(b bucket, value string) { b.key("k").Accepts(2, value) },
	} {
		for _, value := range []string{"", "unchanged"} {
			t.Run(name, func(t *testing.T) {
				b := newBucket(t)
				if value != "" {
					b.key("k").Accepts(1, value)
				}
				old := b.through(atCommit(delayed(func() { overtake(b, value) })))
				is(t, old.Write(t.Context(), "k", 1, "stale"), fencing.ErrStale)
				b.key("k").Holds(2, value)
				b.key("k").Accepts(2, "new")
				b.has(2)
			})
		}
	}
}

// The control for the test above, and the reason why a fence is an object of its own.
func TestTokenInMetadataWouldNotShutItOut(t *testing.T) {
	t.Parallel()
	b, key := newBucket(t), "k"
	put := func(token, body string, etag *string) *string {
		out, err := b.plain.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: &b.name, Key: &key, Body: strings.NewReader(body), Metadata: map[string]string{"token": token}, IfMatch: etag,
		})
		must(t, err)
		return out.ETag
	}
	seen := put("1", "unchanged", nil)
	put("2", "unchanged", seen)
	put("1", "stale", seen)
	if got := b.object(key); got != "stale" {
		t.Errorf("the object holds %q, so this store does not have the trap", got)
	}
}

func TestFirstUseOnItsWayDoesNotLowerTheFence(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	_, err := b.through(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".fence") {
			b.key("k").Accepts(2, "new")
		}
		return send(r)
	}).Read(t.Context(), "k", 1)
	is(t, err, fencing.ErrStale)
	b.key("k").Holds(2, "new")
}

func TestWriteThatLosesARaceToItsOwnHolderGoesOn(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	r := b.key("k")
	r.Accepts(1, "older holder")
	b.through(atCommit(delayed(func() { r.Accepts(2, "first") }))).key("k").Accepts(2, "second")
	r.Holds(2, "second")
	b.through(atCommit(func(*http.Request) (*http.Response, error) { return answer(http.StatusConflict) })).key("k").Accepts(2, "third")
	r.Holds(2, "third")
	b.has(2)
}

func TestLostReply(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(bucket)
		succeeds  bool
		want      string
	}{
		"Alone":           {func(bucket) {}, true, "mine"},
		"ThenANewRead":    {func(b bucket) { b.key("k").Holds(2, "mine") }, true, "mine"},
		"ThenANewWrite":   {func(b bucket) { b.key("k").Accepts(2, "later") }, false, "later"},
		"ThenItsOwnWrite": {func(b bucket) { b.key("k").Accepts(1, "later") }, false, "later"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t)
			err := b.through(atCommit(unanswered(func() { c.meanwhile(b) }))).Write(t.Context(), "k", 1, "mine")
			if (err == nil) != c.succeeds || errors.Is(err, fencing.ErrStale) {
				t.Errorf("a write that was made returned %v", err)
			}
			b.key("k").Holds(2, c.want)
			b.has(2)
		})
	}
}

func TestWriteWithNoAnswerKeepsItsData(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	is(t, b.through(atCommit(unanswered(cancel))).Write(ctx, "k", 1, "made"), context.Canceled)
	b.key("k").Holds(1, "made")
}

func TestReadFollowsAWriteThatReplacesItsData(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	r := b.key("k")
	r.Accepts(1, "old")
	read := func(token fencing.Token) (string, error) {
		var done bool
		return b.through(func(req *http.Request) (*http.Response, error) {
			if !done && strings.Contains(req.URL.Path, ".fence-data-") {
				done = true
				r.Accepts(token, "new")
			}
			return send(req)
		}).ReadShared(t.Context(), "k", 1)
	}
	if got, err := read(1); got != "new" || err != nil {
		t.Errorf("after its own holder's write: %q, %v", got, err)
	}
	_, err := read(2)
	is(t, err, fencing.ErrStale)
}

func TestNextHolderDeletesOnlyWhatOlderOnesLeft(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	b.key("k").Accepts(9, "old")
	for _, key := range []string{"k.fence-data-9-DIED", "k.fence-data-10-COMING", "k.fence-data-11-COMING", "k.fence-data-foreign", "k2.fence-data-9-OTHER"} {
		b.store(key, "")
	}
	b.key("k").Accepts(10, "new")
	b.key("k").Holds(10, "new")
	if left := strings.Join(b.has(6), " "); strings.Contains(left, "k.fence-data-9-") {
		t.Errorf("left: %s", left)
	}
}

func TestStoreWithoutConditionsIsRefused(t *testing.T) {
	t.Parallel()
	// The SDK has signed these headers, so a store that ignores one is played by a
	// client that never sets it.
	for name, c := range map[string]struct {
		through hook
		drops   string
	}{
		"ignores If-None-Match": {send, "If-None-Match"},
		"ignores If-Match":      {send, "If-Match"},
		"NotImplemented":        {refusing("If-Match", http.StatusNotImplemented), ""},
		"If-Match was true":     {refusing("If-Match", http.StatusPreconditionFailed), ""},
		"no ETag": {func(r *http.Request) (*http.Response, error) {
			resp, err := send(r)
			if err == nil {
				resp.Header.Del("ETag")
			}
			return resp, err
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t)
			b.guard = s3fence.New(newClient(c.through, withoutHeader(c.drops)), b.name)
			b.key("k").Fails(t.Context(), 1, s3fence.ErrUnsupported)
			if err := b.Write(t.Context(), "k", 1, ""); !strings.Contains(err.Error(), name) {
				t.Errorf("got %v, want the cause", err)
			}
			b.has(0)
		})
	}
}

func refusing(header string, status int) hook {
	return func(r *http.Request) (*http.Response, error) {
		if r.Header.Get(header) != "" {
			return answer(status)
		}
		return send(r)
	}
}

func withoutHeader(header string) func(*s3.Options) {
	drop := middleware.BuildMiddlewareFunc("drop", func(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (middleware.BuildOutput, middleware.Metadata, error) {
		in.Request.(*smithyhttp.Request).Header.Del(header)
		return next.HandleBuild(ctx, in)
	})
	return s3.WithAPIOptions(func(stack *middleware.Stack) error { return stack.Build.Add(drop, middleware.After) })
}

func TestStoreIsTriedUntilItHasPassedOnce(t *testing.T) {
	t.Parallel()
	down, lose, probes := true, true, 0
	b := newBucket(t).through(func(r *http.Request) (*http.Response, error) {
		switch {
		case down:
			return answer(http.StatusServiceUnavailable)
		case lose:
			lose = false
			return unanswered(func() {})(r)
		case strings.Contains(r.URL.Path, ".fence-probe-"):
			probes++
		}
		return send(r)
	})
	if err := b.Write(t.Context(), "k", 1, ""); err == nil || errors.Is(err, s3fence.ErrUnsupported) {
		t.Fatalf("got %v, want the outage's error", err)
	}
	down = false
	b.key("k").Accepts(1, "value")
	first := probes
	b.key("other").Accepts(1, "value")
	if first == 0 || probes != first {
		t.Errorf("%d requests tried the store, and then %d more", first, probes-first)
	}
}
