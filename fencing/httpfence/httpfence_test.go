package httpfence_test

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/httpfence"
)

func serve(ctx context.Context, h http.Handler, path string, tokens ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, http.MethodPut, path, nil)
	for _, token := range tokens {
		r.Header.Add(httpfence.Header, token)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func running(fn func()) http.Handler {
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fn() })
}

func TestStatuses(t *testing.T) {
	var ran bool
	h := httpfence.New(nil).Wrap(running(func() { ran = true }))
	for _, step := range []struct {
		tokens []string
		status int
		says   string
	}{
		{nil, 428, "no Fencing-Token header"},
		{[]string{""}, 400, "not a whole number"},
		{[]string{"0"}, 400, "not a whole number"},
		{[]string{"-9"}, 400, "not a whole number"},
		{[]string{"1.8e15"}, 400, "not a whole number"},
		{[]string{"9, 9"}, 400, "not a whole number"},
		{[]string{"9", "9"}, 400, "2 Fencing-Token headers"},
		{[]string{" 5 "}, 200, ""},
		{[]string{"4"}, 412, "4 is below 5"},
		{[]string{"5"}, 200, ""},
	} {
		ran = false
		w := serve(t.Context(), h, "/r", step.tokens...)
		if w.Code != step.status || ran != (w.Code == http.StatusOK) || !strings.Contains(w.Body.String(), step.says) {
			t.Errorf("tokens %q: status %d, handler ran %v, body %q; want %d and %q", step.tokens, w.Code, ran, w.Body, step.status, step.says)
		}
		if w.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("tokens %q: a cache may keep the answer", step.tokens)
		}
	}
}

func TestRequestsForOneResourceDoNotInterleave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := httpfence.New(nil)
		slow, quick := guard.Wrap(running(func() { time.Sleep(time.Hour) })), guard.Wrap(running(func() {}))
		start := time.Now()
		var first sync.WaitGroup
		first.Go(func() { serve(t.Context(), slow, "/r", "1") })
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if w := serve(ctx, quick, "/other", "1"); w.Code != http.StatusOK {
			t.Errorf("another resource got %d", w.Code)
		}
		if w := serve(ctx, quick, "/r", "3"); w.Code != http.StatusServiceUnavailable {
			t.Errorf("a request that gave up got %d", w.Code)
		}
		if w := serve(t.Context(), quick, "/r", "2"); w.Code != http.StatusOK || time.Since(start) != time.Hour {
			t.Errorf("the next holder got %d after %v, want 200 once the first is done", w.Code, time.Since(start))
		}
		first.Wait()
	})
}

func TestRefusePassesOnAnotherGuardsAnswer(t *testing.T) {
	w := httptest.NewRecorder()
	if httpfence.Refuse(w, nil) || httpfence.Refuse(w, errors.New("disk full")) || w.Body.Len() > 0 {
		t.Fatal("Refuse answered an error that is not about a token")
	}
	if !httpfence.Refuse(w, fmt.Errorf("saving: %w", fencing.Check("/srv/private", 4, 5))) {
		t.Fatal("Refuse did not answer a stale token")
	}
	if strings.Contains(w.Body.String(), "private") {
		t.Errorf("the body names the server's resource: %q", w.Body)
	}
	stale, ok := errors.AsType[*fencing.StaleError](httpfence.ResponseError(&http.Response{StatusCode: w.Code, Header: w.Header()}))
	if !ok || stale.Token != 4 || stale.Highest != 5 {
		t.Errorf("the client sees %v", stale)
	}
}

func TestAnotherPreconditionIsNotStale(t *testing.T) {
	if err := httpfence.ResponseError(&http.Response{StatusCode: http.StatusPreconditionFailed}); err != nil {
		t.Error(err)
	}
}

func TestTransportAddsOnlyTheContextsToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", strings.Join(r.Header.Values(httpfence.Header), ","))
	}))
	defer server.Close()
	for want, ctx := range map[string]context.Context{"": t.Context(), "7": httpfence.WithToken(t.Context(), 7)} {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		if err != nil {
			t.Fatal(err)
		}
		resp, err := new(httpfence.Transport).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		if got := resp.Header.Get("Seen"); got != want || len(req.Header) > 0 {
			t.Errorf("the server saw %q, want %q; the caller's request now has %v", got, want, req.Header)
		}
	}
}

// The oracle is a second parser, made of a pattern and big numbers.
func FuzzTokenHeader(f *testing.F) {
	for _, seed := range []string{"", "0", "1", " 007\t", "-1", "+1", "1,2", "1e3", "9223372036854775807", "9223372036854775808"} {
		f.Add(seed)
	}
	digits := regexp.MustCompile(`^[0-9]+$`)
	f.Fuzz(func(t *testing.T, header string) {
		var want fencing.Token
		if text := strings.TrimSpace(header); digits.MatchString(text) {
			if n, _ := new(big.Int).SetString(text, 10); n.IsInt64() {
				want = fencing.Token(n.Int64())
			}
		}
		got, err := httpfence.RequestToken(&http.Request{Header: http.Header{httpfence.Header: {header}}})
		if got != want || (err == nil) != (want > 0) {
			t.Fatalf("%q reads as %d, %v; want %d", header, got, err, want)
		}
		if w := httptest.NewRecorder(); err != nil && (!httpfence.Refuse(w, err) || w.Code != http.StatusBadRequest) {
			t.Fatalf("%q is answered with %d", header, w.Code)
		}
	})
}
