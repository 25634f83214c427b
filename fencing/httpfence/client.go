package httpfence

import (
	"context"
	"net/http"

	"github.com/redfence/redfence/fencing"
)

type tokenKey struct{}

// WithToken returns a context whose requests carry token, when they are sent
// through a [Transport].
func WithToken(ctx context.Context, token fencing.Token) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}

// A Transport sends the token that [WithToken] put in a request's context. It
// leaves other requests as they are, so one client serves every lease. The zero
// value is ready to use.
type Transport struct {
	Base http.RoundTripper // [http.DefaultTransport] if nil
}

// RoundTrip implements [http.RoundTripper]. A refusal is a response like any
// other: pass it to [ResponseError].
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if token, ok := r.Context().Value(tokenKey{}).(fencing.Token); ok {
		if err := fencing.Check("", token, 0); err != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
		r = r.Clone(r.Context())
		if r.Header == nil {
			r.Header = http.Header{}
		}
		r.Header.Set(Header, token.String())
	}
	return t.base().RoundTrip(r)
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to Base.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base()}).CloseIdleConnections()
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}

// ResponseError returns a [*fencing.StaleError] if resp refuses a stale token,
// with the request's path as the resource. For every other response, failed or
// not, it returns nil. It leaves the body alone.
func ResponseError(resp *http.Response) error {
	highest, err := fencing.ParseToken(resp.Header.Get(highestHeader))
	if err == nil && resp.StatusCode == http.StatusPreconditionFailed {
		stale := &fencing.StaleError{Highest: highest}
		stale.Token, _ = fencing.ParseToken(resp.Header.Get(Header))
		if resp.Request != nil {
			stale.Resource = resp.Request.URL.Path
		}
		return stale
	}
	return nil
}
