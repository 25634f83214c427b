package s3fence_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/redfence/redfence/contrib/s3fence"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	fencetest.Contract(t, byDigest{newBucket(t)})
}

func TestLostUpdate(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	fencetest.LostUpdate(t, b, fencetest.Unguarded{
		Get: func(ctx context.Context, key string) (string, error) {
			out, err := b.plain.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
			if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
				return "", nil
			} else if err != nil {
				return "", err
			}
			return orEmpty(out.Body, nil)
		},
		Set: func(ctx context.Context, key, value string) error {
			_, err := b.plain.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: strings.NewReader(value)})
			return err
		},
	})
}

func TestFormat1(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	files, err := os.ReadDir("testdata/format1")
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile("testdata/format1/" + file.Name())
		must(t, err)
		b.store(file.Name(), string(text))
	}
	b.key("report").Fixture()
	b.key("shared").SharedFixture()
}

func TestPlainObjectIsServedUntilTheFirstWriteAndKept(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	b.store("k", "plain")
	r := b.key("k")
	r.Shares(4, "plain")
	r.Holds(5, "plain")
	r.Refuses(4, 5)
	r.Accepts(5, "")
	r.Holds(5, "")
	if got := b.object("k"); got != "plain" {
		t.Errorf("the plain object holds %q", got)
	}
}

func TestCorruptFenceIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	for _, text := range []string{
		"", "5\n", "redfence 2 5 5 -\n", "redfence 1 5 5\n", "redfence 1 5 6 -\n", "redfence 1 0 0 -\n", "redfence 1 5 -1 -\n", "redfence 1 05 5 -\n",
		"redfence 1 5 5 - more\n", "redfence 1 5 5 5-A/../b\n", "redfence 1 5 5 6-A\n", "redfence 1 5 5 -" + strings.Repeat(" ", 2000),
	} {
		b.store("k.fence", text)
		b.key("k").Fails(t.Context(), 99, fencing.ErrCorrupt)
		if b.has(1); b.object("k.fence") != text {
			t.Errorf("a fence of %.40q was changed", text)
		}
	}
	b.store("k.fence", " redfence  1 5 5 -\r\n\r\n")
	b.key("k").Refuses(4, 5)
}

func TestMissingIsSaidOnlyOfAnObjectThatWasNeverWritten(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	_, err := b.guard.Get(t.Context(), "k", 1)
	is(t, err, s3fence.ErrNotFound)

	b.store("k.fence", "redfence 1 5 5 5-GONE\n")
	_, err = b.Read(t.Context(), "k", 5)
	is(t, err, fencing.ErrCorrupt)
	b.key("k").Accepts(5, "a write mends it")

	b.name = "no-such-bucket"
	if _, err := b.through(send).Read(t.Context(), "k", 1); err == nil || !strings.Contains(err.Error(), "NoSuchBucket") {
		t.Errorf("got %v, want the store's error", err)
	}
}

// Each key gets a lower token than the last, so two that share a fence clash.
func TestKeysAreExactText(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	keys := []string{"a", "A", "a ", "a+", "%61", "a?b=c#d", "\u00e9", "e\u0301", "<&>", "b/c", "a.fences", strings.Repeat("long/", 179) + "12345"}
	for i, key := range keys {
		b.key(key).Accepts(fencing.Token(100-i), strconv.Itoa(i))
	}
	for i, key := range keys {
		b.key(key).Holds(fencing.Token(100-i), strconv.Itoa(i))
	}
}

func TestBadInputIsNamedAndNothingIsSent(t *testing.T) {
	client := newClient(func(r *http.Request) (*http.Response, error) {
		t.Errorf("%s was sent", r.URL)
		return nil, context.Canceled
	})
	good := s3fence.New(client, "b", s3fence.Option{})
	for _, bad := range []struct {
		guard      *s3fence.Guard
		key, names string
	}{
		{s3fence.New(nil, "b"), "k", "client is nil"},
		{s3fence.New(client, ""), "k", "bucket"},
		{s3fence.New(client, "b", s3fence.WithMaxSize(0)), "k", "max size"},
		{s3fence.New(client, "b", s3fence.WithMaxSize(1<<40)), "k", "max size"},
		{good, "", "1 to 900 bytes"},
		{good, strings.Repeat("k", 901), "1 to 900 bytes"},
		{good, "\xff", "UTF-8"},
		{good, "k.fence", "kept for fences"},
		{good, "k.fence-data-5-A", "kept for fences"},
	} {
		b := bucket{guard: bad.guard}
		_, readErr := b.Read(t.Context(), bad.key, 1)
		_, sharedErr := b.ReadShared(t.Context(), bad.key, 1)
		for _, err := range []error{readErr, sharedErr, b.Write(t.Context(), bad.key, 1, "")} {
			if err == nil || !strings.Contains(err.Error(), bad.names) {
				t.Errorf("got %v, want an error that names %q", err, bad.names)
			}
		}
	}
	if good.Put(t.Context(), "k", 1, nil) == nil {
		t.Error("a nil body passed")
	}
}
