package httpfence

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/redfence/redfence/fencing"
)

var errMissing = fmt.Errorf("%w: the request has no %s header", fencing.ErrInvalidToken, Header)

const defaultMaxResources = 1_000_000

// A Guard is middleware that refuses stale tokens. It is safe for concurrent use.
//
// It keeps one fence for each resource in this process's memory, and nothing of
// the request. If the data outlives the process, or several processes serve it,
// the handler also has to pass [RequestToken] to the guard of the data's own
// storage.
type Guard struct {
	resource func(*http.Request) string
	fences   fencing.Guard
}

// New returns a guard that asks resource what a request touches. Requests that
// reach the same data have to give the same name. If resource is nil, the name
// is the URL's path.
func New(resource func(*http.Request) string) *Guard {
	if resource == nil {
		resource = func(r *http.Request) string { return r.URL.Path }
	}
	g := &Guard{resource: resource}
	g.SetMaxResources(defaultMaxResources)
	return g
}

// SetMaxResources sets how many resources g keeps, which is 1,000,000 at first.
// Past that a request for a new one gets 507, and no fence is dropped. If n is
// not positive there is no limit.
func (g *Guard) SetMaxResources(n int) { g.fences.SetMaxResources(n) }

// Wrap returns a handler that records the request's token and calls next, or
// answers as [Refuse] does. It fences every method, GET too.
//
// Requests for one resource run one at a time, across all the handlers that g
// wraps, so next has to finish with the data before it returns. A client that
// stalls keeps its turn until the server's ReadTimeout or WriteTimeout. A
// request whose context ends while it waits gets 503.
func (g *Guard) Wrap(next http.Handler) http.Handler { return g.wrap(g.fences.Do, next) }

// WrapShared is [Guard.Wrap] for a handler that only reads, and that the holders
// of a shared lock call. Only a later request through Wrap makes a token stale.
// Shared requests run side by side, but never beside one through Wrap.
func (g *Guard) WrapShared(next http.Handler) http.Handler { return g.wrap(g.fences.DoShared, next) }

func (g *Guard) wrap(do func(context.Context, string, fencing.Token, func() error) error, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A read that a cache answers would not raise the fence.
		w.Header().Set("Cache-Control", "no-store")
		token, err := RequestToken(r)
		if err == nil {
			err = do(r.Context(), g.resource(r), token, func() error {
				next.ServeHTTP(w, r)
				return nil
			})
		}
		if errors.Is(err, fencing.ErrFull) {
			http.Error(w, err.Error(), http.StatusInsufficientStorage)
		} else if err != nil && !Refuse(w, err) {
			http.Error(w, "waiting for the resource: "+err.Error(), http.StatusServiceUnavailable)
		}
	})
}

// RequestToken returns the token in r's [Header]. A header that is missing,
// malformed or repeated is a [fencing.ErrInvalidToken].
func RequestToken(r *http.Request) (fencing.Token, error) {
	switch values := r.Header.Values(Header); len(values) {
	case 0:
		return 0, errMissing
	case 1:
		return fencing.ParseToken(values[0])
	default:
		return 0, fmt.Errorf("%w: the request has %d %s headers", fencing.ErrInvalidToken, len(values), Header)
	}
}

// Refuse answers a request if err, from any guard or from [RequestToken], is
// about its token: 412 for a stale one, 428 for a missing one and 400 for a
// malformed one. It reports whether it answered.
func Refuse(w http.ResponseWriter, err error) bool {
	switch stale, isStale := errors.AsType[*fencing.StaleError](err); {
	case isStale:
		w.Header().Set(Header, stale.Token.String())
		w.Header().Set(highestHeader, stale.Highest.String())
		// The resource is left out: it may be a path on the server.
		http.Error(w, fmt.Sprintf("%v: %d is below %d", fencing.ErrStale, stale.Token, stale.Highest), http.StatusPreconditionFailed)
	case errors.Is(err, errMissing):
		http.Error(w, err.Error(), http.StatusPreconditionRequired)
	case errors.Is(err, fencing.ErrInvalidToken):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		return false
	}
	return true
}
