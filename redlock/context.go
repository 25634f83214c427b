package redlock

import (
	"context"
	"errors"
	"slices"

	"github.com/redfence/redfence/internal/protocol"
)

// A leaseContext ends with its lease. It reads the clock when it is asked, so
// a process that wakes from a pause never sees a stale lease as alive. A context
// derived from it cannot do that, and ends when the client's timer has fired.
type leaseContext struct {
	context.Context
	cancel context.CancelCauseFunc
	lease  *Lease
}

func (c *leaseContext) Err() error {
	c.follow()
	return c.Context.Err()
}

func (c *leaseContext) Done() <-chan struct{} {
	c.follow()
	return c.Context.Done()
}

// follow ends the context if the lease has ended.
func (c *leaseContext) follow() {
	if c.Context.Err() == nil && c.lease.Err() != nil || c.lease.ctx.Context.Err() != nil {
		c.cancel(context.Cause(c.lease.ctx.Context))
	}
}

// End implements [protocol.Holder].
func (c *leaseContext) End(cause error) {
	if errors.Is(cause, protocol.ErrReleased) {
		cause = nil // not a loss
	}
	c.cancel(cause)
}

// over returns a channel that is closed when the lease ends. During a Shutdown
// the context has ended before that, and the round alone decides.
func (c *leaseContext) over() <-chan struct{} {
	if c.Context.Err() != nil {
		return nil
	}
	return c.Context.Done()
}

// A leaseKey finds the innermost lease that covers a request.
type leaseKey struct {
	client  *Client
	request *request
}

func (c *leaseContext) Value(key any) any {
	switch k := key.(type) {
	case leaseKey:
		if c.lease.covers(k) {
			return c.lease
		}
	case readerKey:
		if l := c.lease; l.client == k.client && l.request.Shared {
			if i := slices.IndexFunc(k.request.Names, l.has); i >= 0 && l.Err() == nil {
				return k.request.Names[i]
			}
		}
	}
	return c.Context.Value(key)
}

func (l *Lease) covers(k leaseKey) bool {
	return l.client == k.client && l.request.semaphore == k.request.semaphore && (!l.request.Shared || k.request.Shared) &&
		!slices.ContainsFunc(k.request.Names, func(name string) bool { return !l.has(name) })
}

func (l *Lease) has(name string) bool {
	_, found := slices.BinarySearch(l.request.Names, name)
	return found
}

// A readerKey finds a name of a request that is held for reading.
type readerKey leaseKey

// readIn returns a name that r asks to write, and that ctx holds for reading.
func (c *Client) readIn(ctx context.Context, r *request) (name string, found bool) {
	if !r.Shared && !r.semaphore {
		name, found = ctx.Value(readerKey{c, r}).(string)
	}
	return name, found
}

// Within returns a context that ends with ctx or with the lease, for work that
// has to stop in either case. Call cancel when the work is done.
func (l *Lease) Within(ctx context.Context) (_ context.Context, cancel context.CancelFunc) {
	c := &leaseContext{lease: l}
	c.Context, c.cancel = context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.ctx.Context, c.follow)
	return c, func() {
		stop()
		c.cancel(nil)
	}
}
