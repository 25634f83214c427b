package redlock

import (
	"context"
	"errors"
	"time"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// Acquire waits for the lock, in order of arrival and through outages, until
// ctx ends. Its error then matches both ctx's and the last reason, [ErrHeld] or
// [ErrNoQuorum]. It returns at once on [ErrConfig] and [ErrDenied]. A failure
// leaves no lock behind.
//
// The lease does not end with ctx. [WithMaxWait] bounds the wait too.
func (c *Client) Acquire(ctx context.Context, name string, opts ...LockOption) (*Lease, error) {
	return c.AcquireAll(ctx, []string{name}, opts...)
}

// TryAcquire takes the lock if it is free and nobody waits for it, and
// otherwise returns [ErrHeld] or [ErrNoQuorum]. When callers split the votes
// between them it tries again a few times, so that one of them wins.
func (c *Client) TryAcquire(ctx context.Context, name string, opts ...LockOption) (*Lease, error) {
	return c.TryAcquireAll(ctx, []string{name}, opts...)
}

// AcquireAll is [Client.Acquire] for a set of names. It takes all or none, so
// their order does not matter. The one token is above each name's earlier ones.
func (c *Client) AcquireAll(ctx context.Context, names []string, opts ...LockOption) (*Lease, error) {
	return c.acquireNew(ctx, names, opts, true)
}

// TryAcquireAll is [Client.TryAcquire] for a set of names.
func (c *Client) TryAcquireAll(ctx context.Context, names []string, opts ...LockOption) (*Lease, error) {
	return c.acquireNew(ctx, names, opts, false)
}

func (c *Client) acquireNew(ctx context.Context, names []string, opts []LockOption, wait bool) (*Lease, error) {
	l, err := c.newLease(names, opts)
	if err != nil {
		return nil, err
	}
	if c.outerLease(ctx, &l.request) != nil {
		return nil, configError("only Do can re-enter a lease: a second Release would end the outer one")
	}
	l.request.Wait = wait
	if err := l.acquire(ctx, nil); err != nil {
		return nil, err
	}
	return l, nil
}

var errMaxWait = errors.New("the max wait is over")

// acquire asks for what the lease's request says, or for the giver's lease.
func (l *Lease) acquire(ctx context.Context, giver *wire.Handle) error {
	c, r, start := l.client, &l.request, time.Now()
	if name, found := c.readIn(ctx, r); found && giver == nil {
		return configError("this context holds %q for reading, so it would wait for itself: release that lease first, or take the lock without WithShared from the start", name)
	}
	l.ctx.lease, l.request.Holder = l, &l.ctx
	l.ctx.Context, l.ctx.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	if r.hasMaxWait && r.maxWait == 0 {
		r.Wait, r.Once = false, true
	} else if r.hasMaxWait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.maxWait, errMaxWait)
		defer cancel()
	}
	a, err := driver.Run(ctx, c.driver, func(core *protocol.Client, caller protocol.Caller) *protocol.Acquire {
		if l.request.Busy {
			c.working.Add(1) // here, so that Shutdown cannot miss it
			l.counted = true
		}
		if giver != nil {
			return core.Adopt(&r.Request, *giver, caller)
		}
		return core.Acquire(&r.Request, caller)
	})
	if err != nil && errors.Is(context.Cause(ctx), errMaxWait) {
		if gaveUp, ok := errors.AsType[*driver.GaveUpError](err); ok {
			err = gaveUp.Reason
		} else if a == nil && !errors.Is(err, ErrClosed) {
			err = &protocol.QuorumError{Reason: "the max wait left no time to ask"}
		}
	}
	if err = public(err); err == nil {
		l.grant = a.Lease
	}
	if o := c.config.observer; o != nil && a != nil {
		event := AcquireEvent{Names: l.request.Names, Waited: time.Since(start), Err: err}
		if err == nil {
			event.Token, event.Votes, event.Rounds = l.Token(), l.grant.Votes, l.grant.Rounds
		}
		o.ObserveAcquire(event)
	}
	return err
}
