package redlock

import (
	"context"
	"errors"
	"fmt"

	"github.com/redfence/redfence/internal/master"
)

// Release ends the lease's context and frees the lock. It returns [ErrLost] if
// the lease had been lost, and never touches another holder's keys. It works
// with a ctx that has already ended, and is harmless twice.
//
// It returns once a majority has freed the lock. After [ErrNoQuorum], or if ctx
// ends meanwhile, the release goes on in the background for up to one TTL.
func (l *Lease) Release(ctx context.Context) error {
	op, cause := l.free(errReleased)
	if errors.Is(cause, errReleased) {
		cause = nil
	}
	if op == nil {
		return cause
	}
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}

	g := l.client.group
	rs, err := g.askUnless(ctx, nil, op, func(rs replies) bool {
		gone := rs.count(master.Refused)
		mayBeLost := gone+rs.count(master.Pending) >= g.blocking
		return gone >= g.blocking || rs.count(master.Failed) >= g.blocking ||
			!mayBeLost && rs.count(master.OK, master.Refused, master.SitsOut) >= g.majority
	})
	switch {
	case cause != nil || err != nil:
	case rs.count(master.Refused) >= g.blocking:
		cause = g.keysGone(rs)
	case rs.count(master.Failed) >= g.blocking:
		err = g.noQuorum(rs)
	}
	l.report(cause)
	if cause != nil {
		return cause
	}
	return err
}

func (g *group) keysGone(rs replies) error {
	return fmt.Errorf("%w: its keys were deleted or have expired%s", ErrLost, listMasters(g.explain(rs)))
}

// abandon ends the lease with cause, unless it has ended, and frees its keys in
// the background.
func (l *Lease) abandon(cause error) {
	if op, cause := l.free(cause); op != nil {
		l.client.group.send(op)
		l.report(cause)
	}
}

// free ends the lease with cause, unless it has ended, and returns why it did.
// The first caller also gets the operation that deletes the keys.
func (l *Lease) free(cause error) (*master.Op, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.client.config.clock.Now()
	if l.checkAt(now) == nil {
		l.end(cause)
	}
	if l.freed {
		return nil, l.cause
	}
	l.freed = true
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.until.Left(now) > 0 {
		l.until = now
	}
	return l.attempt.Release(l.longestTTL, l.ticket), l.cause
}

// report is the last that the client does for a lease. Its release has been
// queued by now, so Close need not wait for it any longer.
func (l *Lease) report(loss error) {
	c := l.client
	if loss != nil {
		c.config.logger.Warn("lease lost", "names", l.names, "token", l.token, "cause", loss)
	}
	if o := c.config.observer; o != nil {
		o.ObserveLease(LeaseEvent{Names: l.names, Token: l.token, Held: l.Until().Sub(l.granted.Time), Err: loss})
	}
	c.leases.remove(l)
}
