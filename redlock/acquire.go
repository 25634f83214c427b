package redlock

import (
	"context"
	"time"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
)

// Acquire waits for the lock, in order of arrival and through outages, until
// ctx ends. Its error then matches both ctx's and the last reason, [ErrHeld] or
// [ErrNoQuorum]. It returns at once on [ErrConfig], and when so many masters
// deny the client that no majority is left. A failure leaves no lock behind.
//
// The lease does not end with ctx.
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
	if err := l.acquire(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// acquire asks for what the lease's request says.
func (l *Lease) acquire(ctx context.Context) error {
	c, start := l.client, time.Now()
	l.ctx.lease, l.request.Holder = l, &l.ctx
	l.ctx.Context, l.ctx.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	a, err := driver.Run(ctx, c.driver, func(core *protocol.Client, caller protocol.Caller) *protocol.Acquire {
		if l.request.Busy {
			c.working.Add(1) // here, so that Shutdown cannot miss it
			l.counted = true
		}
		return core.Acquire(&l.request.Request, caller)
	})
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
