package redlock

import (
	"context"
	"math/rand/v2"
	"time"
)

// splitRetries bounds how often TryAcquire repeats a vote that nobody won.
const splitRetries = 10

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
	return c.acquireNew(ctx, names, opts, c.wait)
}

// TryAcquireAll is [Client.TryAcquire] for a set of names.
func (c *Client) TryAcquireAll(ctx context.Context, names []string, opts ...LockOption) (*Lease, error) {
	return c.acquireNew(ctx, names, opts, c.try)
}

// A strategy makes attempts until it has a lease or gives up.
type strategy func(context.Context, *request) (*Lease, error)

func (c *Client) acquireNew(ctx context.Context, names []string, opts []LockOption, how strategy) (*Lease, error) {
	r, err := c.newRequest(names, opts)
	if err != nil {
		return nil, err
	}
	if c.outerLease(ctx, r) != nil {
		return nil, configError("only Do can re-enter a lease: a second Release would end the outer one")
	}
	return c.acquire(ctx, r, how)
}

func (c *Client) acquire(ctx context.Context, r *request, how strategy) (*Lease, error) {
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	defer c.calls.Done()
	o := c.config.observer
	if o == nil {
		return how(ctx, r)
	}
	start := time.Now()
	lease, err := how(ctx, r)
	event := AcquireEvent{Names: r.names, Waited: time.Since(start), Err: err}
	if err == nil {
		event.Token, event.Votes, event.Rounds = lease.token, lease.votes, lease.rounds
	}
	o.ObserveAcquire(event)
	return lease, err
}

// try makes one attempt, and more only while the vote is split.
func (c *Client) try(ctx context.Context, r *request) (*Lease, error) {
	for splits := 0; ; splits++ {
		start := time.Now()
		lease, err := c.attemptAny(ctx, r, "", "")
		if !isSplit(err) || splits == splitRetries {
			return lease, err
		}
		select {
		case <-time.After(splitPause(splits, time.Since(start))):
		case <-ctx.Done():
			return nil, gaveUp(ctx, err)
		case <-c.closing:
			return nil, ErrClosed
		}
	}
}

// splitPause spreads rivals over a window that grows from the length of one attempt.
func splitPause(splits int, attempt time.Duration) time.Duration {
	window := max(attempt, time.Millisecond) << min(splits+1, 16)
	return rand.N(min(window, max(100*time.Millisecond, 4*attempt)))
}

// attemptAny makes one attempt at the request's names, or at a semaphore's
// permits. The hint is the name that a wake-up said is free, if any.
func (c *Client) attemptAny(ctx context.Context, r *request, ticket, hint string) (*Lease, error) {
	if err := c.group.awaitVoters(ctx); err != nil {
		return nil, err
	}
	if r.semaphore {
		return c.attemptPermits(ctx, r, ticket, hint)
	}
	return c.attempt(ctx, r, r.names, ticket)
}
