package redlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/master"
)

// maxMargin bounds how long before Until a lease ends, which it does because
// timers fire late.
const maxMargin = 50 * time.Millisecond

var (
	errReleased = fmt.Errorf("%w: it was released", ErrLost)
	errExpired  = fmt.Errorf("%w: its validity ran out", ErrLost)
	errMaxHold  = fmt.Errorf("%w: it reached its max hold", ErrLost)
	errShutDown = fmt.Errorf("%w: %w", ErrLost, ErrClosed)
)

// A Lease is one grant of a lock. It is safe for concurrent use.
type Lease struct {
	client                *Client
	request               *request
	names                 []string
	attempt               *master.Attempt
	ticket                string
	token                 fencing.Token
	permit, votes, rounds int
	granted               clock.Instant
	ctx                   leaseContext

	// A lease first ends, which sets cause and cancels the context. Only then
	// are its keys freed.
	mu         sync.Mutex
	until      clock.Instant
	renewAt    clock.Instant
	longestTTL time.Duration
	timer      clock.Timer // the only one: for renewal, the max hold and expiry
	renewalErr error       // why the latest renewal failed
	cause      error
	freed      bool
}

// Token returns the fencing token, which is above that of every earlier holder.
func (l *Lease) Token() fencing.Token { return l.token }

// Names returns the locked names, sorted and without repeats. For a semaphore
// that is the name of the one permit, which suits as a resource to fence.
func (l *Lease) Names() []string { return slices.Clone(l.names) }

// Permit returns which of a semaphore's permits the lease has, from 0.
// For a plain lock it is 0.
func (l *Lease) Permit() int { return l.permit }

// TTL returns the TTL that the lease was acquired with, and is renewed by.
func (l *Lease) TTL() time.Duration { return l.request.ttl }

// Until returns when the lease stops being valid, unless it is extended.
// Once it has been released, or found lost, that is the time of that event.
func (l *Lease) Until() time.Time {
	now := l.client.config.clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if slept := l.until.Time.Sub(now.Time) - l.until.Left(now); slept > minSuspension {
		l.until.Time = l.until.Time.Add(-slept) // callers compare it by the monotonic clock
	}
	return l.until.Time
}

// Context returns a context that ends at Release, or with a cause that matches
// [ErrLost] no later than Until. A local timer ends it, whatever the masters
// do. It has the values of the context given to Acquire, and does not end with it.
func (l *Lease) Context() context.Context { return &l.ctx }

// begin starts the lease, or reports false if its validity is already used up.
func (l *Lease) begin(ctx context.Context, start clock.Instant) bool {
	c := l.client
	now := c.config.clock.Now()
	if l.until.Left(now) <= l.margin() {
		return false
	}
	l.granted, l.longestTTL, l.renewAt = now, l.request.ttl, start.Add(l.request.ttl/3)
	l.ctx.lease = l
	l.ctx.Context, l.ctx.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	c.leases.add(l)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.setTimer(now)
	return true
}

func (l *Lease) margin() time.Duration { return min(l.request.ttl/20, maxMargin) }

// check ends the lease if its time is up, and returns why it has ended, or nil.
// It reads the clock, since after a pause the timer may not yet have fired.
func (l *Lease) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.checkAt(l.client.config.clock.Now())
}

// checkAt is check for a caller that holds l.mu.
func (l *Lease) checkAt(now clock.Instant) error {
	switch {
	case l.cause != nil:
	case l.until.Left(now) <= l.margin() && l.renewalErr != nil:
		l.end(fmt.Errorf("%w, and renewal failed: %s", errExpired, l.renewalErr.Error()))
	case l.until.Left(now) <= l.margin():
		l.end(errExpired)
	case l.request.maxHold > 0 && l.holdLeft(now) <= 0:
		l.end(errMaxHold)
	}
	return l.cause
}

func (l *Lease) holdLeft(now clock.Instant) time.Duration {
	return l.request.maxHold + min(0, l.granted.Left(now))
}

// end cancels the context, for good. The caller holds l.mu.
func (l *Lease) end(cause error) {
	l.cause = cause
	if errors.Is(cause, errReleased) {
		cause = nil // not a loss
	}
	l.ctx.cancel(cause)
}

// setTimer plans the next tick. The caller holds l.mu.
func (l *Lease) setTimer(now clock.Instant) {
	next := l.until.Left(now)
	if l.cause == nil {
		next -= l.margin()
		if l.request.autoRenew {
			next = min(next, l.renewAt.Left(now))
		}
		if l.request.maxHold > 0 {
			next = min(next, l.holdLeft(now))
		}
	}
	if l.timer == nil {
		l.timer = l.client.config.clock.AfterFunc(next, l.tick)
	} else {
		l.timer.Reset(next)
	}
}

// tick does whatever is due.
func (l *Lease) tick() {
	l.mu.Lock()
	now := l.client.config.clock.Now()
	ended := l.checkAt(now) != nil
	if l.freed || ended && l.until.Left(now) <= 0 {
		l.mu.Unlock()
		l.abandon(errExpired)
		return
	}
	renew := !ended && l.request.autoRenew && l.renewAt.Left(now) <= 0
	if renew {
		// Unless this round succeeds another follows, even if this one hangs.
		l.renewAt = now.Add(max(time.Millisecond, min(l.request.ttl/10, l.until.Left(now)/2)))
	}
	l.setTimer(now)
	l.mu.Unlock()
	if renew {
		l.renew()
	}
}
