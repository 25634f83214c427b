package protocol

import (
	"fmt"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// maxMargin bounds how long before its validity a lease ends, which it does
// because timers fire late.
const maxMargin = 50 * time.Millisecond

// Why a lease ends.
var (
	ErrReleased = fmt.Errorf("%w: it was released", ErrLost)
	ErrShutDown = fmt.Errorf("%w: %w", ErrLost, ErrClosed)
	errExpired  = fmt.Errorf("%w: its validity ran out", ErrLost)
	errMaxHold  = fmt.Errorf("%w: it reached its max hold", ErrLost)
)

// A Lease is one grant. It first ends, which sets Cause. Only then are its keys freed.
type Lease struct {
	*Request
	Names                 []string // for a semaphore, the permit's
	Token                 int64
	Permit, Votes, Rounds int
	Granted               clock.Instant
	Cause                 error

	c       *Client
	attempt *wire.Attempt
	ticket  string
	next    *Acquire // the client's next waiter, if that sleeps until this lease ends

	until      clock.Instant // the end of the validity
	ended      clock.Instant // when it ended before that
	renewAt    clock.Instant
	renewing   bool // a round has been sent since the last that succeeded
	longestTTL time.Duration
	timer      timer // the only one: for renewal, the max hold and expiry
	renewalErr error // why the latest renewal failed
	index      int   // in the client's leases
	freed      bool
	waitedLong bool
}

func (l *Lease) begin(start clock.Instant) {
	l.Granted, l.longestTTL, l.renewAt = l.c.now.Lease, l.keyTTL(), start.Add(l.TTL/3)
	l.c.addLease(l)
	l.setTimer()
}

func (l *Lease) margin() time.Duration { return min(l.TTL/20, maxMargin) }

// Until returns when the lease stops being valid unless it is extended, or when it did.
func (l *Lease) Until() time.Time {
	now := l.c.now.Lease
	if !l.ended.Time.IsZero() {
		return l.ended.Time
	}
	if slept := suspension(l.until, now); slept > 0 {
		l.until.Time = l.until.Time.Add(-slept) // callers compare it by the monotonic clock
	}
	if l.MaxHold > 0 && l.holdLeft() < l.until.Left(now) {
		return l.Granted.Time.Add(l.MaxHold - suspension(l.Granted, now))
	}
	return l.until.Time
}

// Held returns for how long a lease that has ended was valid.
func (l *Lease) Held() time.Duration { return l.Until().Sub(l.Granted.Time) }

// Check ends the lease if its time is up, and returns why it has ended, or nil.
// After a pause the timer may not yet have fired.
func (l *Lease) Check() error {
	switch expired := l.until.Left(l.c.now.Lease) <= l.margin(); {
	case l.Cause != nil:
	case expired && l.renewalErr != nil:
		l.end(fmt.Errorf("%w, and renewal failed: %s", errExpired, l.renewalErr.Error()))
	case expired:
		l.end(errExpired)
	case l.MaxHold > 0 && l.holdLeft() <= 0:
		l.end(errMaxHold)
	}
	return l.Cause
}

func (l *Lease) holdLeft() time.Duration { return l.MaxHold + min(0, l.Granted.Left(l.c.now.Lease)) }

// end is for good.
func (l *Lease) end(cause error) {
	l.Cause = cause
	l.c.Out.Ended = append(l.c.Out.Ended, l)
}

// stop ends the lease now, unless it has ended.
func (l *Lease) stop(cause error) {
	if l.Check() == nil {
		l.end(cause)
	}
	if now := l.c.now.Lease; l.ended.Time.IsZero() && l.Until().After(now.Time) {
		l.ended = now
	}
}

func (l *Lease) setTimer() {
	now := l.c.now.Lease
	next := l.until.Left(now)
	if l.timer.slack = 0; l.Cause == nil {
		next -= l.margin()
		if l.AutoRenew {
			next = min(next, l.renewAt.Left(now))
		}
		if l.MaxHold > 0 {
			next = min(next, l.holdLeft())
		}
		if l.AutoRenew && !l.renewing && next == l.renewAt.Left(now) {
			l.timer.slack = l.TTL / 30 // renewals that fall due close together share their calls
		}
	}
	l.c.leaseTimers.set(&l.timer, now.Time.Add(next), l.tick)
}

// tick does whatever is due.
func (l *Lease) tick() {
	now := l.c.now.Lease
	if l.Check() != nil && l.until.Left(now) <= 0 {
		l.abandon(errExpired)
		return
	}
	if l.Cause == nil && l.AutoRenew && l.renewAt.Left(now) <= 2*l.timer.slack {
		// Unless this round succeeds another follows, even if this one hangs.
		l.renewing = true
		l.renewAt = now.Add(max(time.Millisecond, min(l.TTL/10, l.until.Left(now)/2)))
		l.Extend(l.TTL, nil)
	}
	l.setTimer()
}
