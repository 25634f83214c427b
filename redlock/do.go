package redlock

import (
	"context"
	"errors"
	"fmt"

	"github.com/redfence/redfence/internal/protocol"
)

// Do waits for the lock as [Client.Acquire] does, runs fn, and releases, even
// if fn panics. It renews the lease until fn returns. The context that fn gets
// ends with ctx, or with a cause that matches [ErrLost] when the lease does, or
// with the cause [ErrClosed] at [Client.Shutdown].
//
// Do returns fn's error. If the lease was lost before fn returned, the error
// matches ErrLost as well. A release that reaches too few masters is no error:
// the work was done under the lock, and the release is retried.
func (c *Client) Do(ctx context.Context, name string, fn func(context.Context, *Lease) error, opts ...LockOption) error {
	return c.DoAll(ctx, []string{name}, fn, opts...)
}

// DoAll is [Client.Do] for a set of names, which it takes as [Client.AcquireAll] does.
func (c *Client) DoAll(ctx context.Context, names []string, fn func(context.Context, *Lease) error, opts ...LockOption) (err error) {
	lease, err := c.newLease(names, opts)
	if err != nil {
		return err
	}
	if outer := c.outerLease(ctx, &lease.request); outer != nil {
		if err := errors.Join(outer.Err(), ctx.Err()); err != nil {
			return err
		}
		return withLoss(outer.run(ctx, fn), outer.Err())
	}

	lease.request.AutoRenew, lease.request.Wait, lease.request.Busy = true, true, true
	defer func() {
		if lease.counted {
			c.working.Done()
		}
	}()
	if err := lease.acquire(ctx, nil); err != nil {
		return err
	}
	defer func() { err = withLoss(err, lease.Release(context.WithoutCancel(ctx))) }()
	return lease.run(ctx, fn)
}

// outerLease returns the lease in ctx that r asks to re-enter, if there is one.
func (c *Client) outerLease(ctx context.Context, r *request) *Lease {
	if !r.reentry {
		return nil
	}
	outer, _ := ctx.Value(leaseKey{c, r}).(*Lease)
	if outer == nil || errors.Is(outer.Err(), protocol.ErrReleased) {
		return nil
	}
	return outer
}

func (l *Lease) run(ctx context.Context, fn func(context.Context, *Lease) error) error {
	ctx, cancel := l.Within(ctx)
	defer cancel()
	return fn(ctx, l)
}

// withLoss adds ending to err, if it is a loss that err does not yet report.
func withLoss(err, ending error) error {
	switch {
	case !errors.Is(ending, ErrLost) || errors.Is(err, ending):
		return err
	case err == nil:
		return ending
	default:
		return fmt.Errorf("%w; %w", err, ending)
	}
}
