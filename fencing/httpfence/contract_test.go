package httpfence_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/httpfence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

// service is the client of a small storage server.
type service struct {
	url    string
	client *http.Client
}

func resourceOf(r *http.Request) string { return r.URL.Query().Get("name") }

func startService(t *testing.T, wrap, wrapShared func(http.Handler) http.Handler) service {
	var values fencetest.Map
	mux := http.NewServeMux()
	read := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, values.Get(resourceOf(r)))
	})
	mux.Handle("GET /", wrapShared(read))
	mux.Handle("POST /", wrap(read))
	mux.Handle("PUT /", wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			values.Set(resourceOf(r), string(body))
		}
	})))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return service{server.URL, &http.Client{Transport: &httpfence.Transport{Base: server.Client().Transport}}}
}

func startGuarded(t *testing.T) service {
	guard := httpfence.New(resourceOf)
	return startService(t, guard.Wrap, guard.WrapShared)
}

func (s service) call(ctx context.Context, method, resource string, token fencing.Token, value string) (string, error) {
	req, err := http.NewRequestWithContext(httpfence.WithToken(ctx, token), method, s.url+"/?name="+url.QueryEscape(resource), strings.NewReader(value))
	if err != nil {
		return "", err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", cmp.Or(httpfence.ResponseError(resp), errors.New(resp.Status))
	}
	return string(body), err
}

func (s service) Read(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return s.call(ctx, http.MethodPost, resource, token, "")
}

func (s service) ReadShared(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return s.call(ctx, http.MethodGet, resource, token, "")
}

func (s service) Write(ctx context.Context, resource string, token fencing.Token, value string) error {
	_, err := s.call(ctx, http.MethodPut, resource, token, value)
	return err
}

func TestContract(t *testing.T) {
	t.Parallel()
	fencetest.Contract(t, startGuarded(t))
}

func TestLostUpdate(t *testing.T) {
	t.Parallel()
	bare := func(h http.Handler) http.Handler { return h }
	fencetest.LostUpdate(t, startGuarded(t), startService(t, bare, bare))
}
