package redlock

import (
	"context"
	"errors"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/master"
)

// errRefilled means that a round fell short but put missing keys back, so the
// next may succeed.
var errRefilled = errors.New("keys were refilled")

// Extend makes the lease valid for ttl from now, less drift, and never shortens
// it. [ErrLost] means that the lease is over. After [ErrNoQuorum] or ctx's
// error it is still valid until its old Until, and Extend may be tried again.
func (l *Lease) Extend(ctx context.Context, ttl time.Duration) error {
	ttl, err := l.client.config.checkTTL(ttl)
	if err != nil {
		return err
	}
	for {
		if err := l.check(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		result := make(chan error, 1)
		l.extend(ttl, func(err error) { result <- err })
		select {
		case err := <-result:
			if !errors.Is(err, errRefilled) {
				return err
			}
		case <-l.ctx.Context.Done():
		case <-ctx.Done():
		}
	}
}

// renew runs one round of automatic renewal.
func (l *Lease) renew() {
	l.extend(l.request.ttl, func(err error) {
		if errors.Is(err, errRefilled) {
			l.renew()
		}
	})
}

// extend starts one round of the protocol's Extend, and calls then with its result.
func (l *Lease) extend(ttl time.Duration, then func(error)) {
	l.mu.Lock()
	start := l.client.config.clock.Now()
	err := l.checkAt(start)
	l.longestTTL = max(l.longestTTL, ttl)
	l.mu.Unlock()
	if err != nil {
		then(err)
		return
	}

	g := l.client.group
	decided := func(rs replies) bool {
		kept, gone, pending := rs.count(master.OK), rs.count(master.Refilled, master.Refused), rs.count(master.Pending)
		return kept >= g.majority || gone >= g.blocking || kept+pending < g.majority && gone+pending < g.blocking
	}
	g.start(l.attempt.Extend(ttl, int64(l.token)), decided, func(rs replies) {
		switch {
		// A refill does not count: someone else may have held that master meanwhile.
		case rs.count(master.OK) >= g.majority:
			then(l.lengthen(start, ttl))
		case rs.count(master.Refilled, master.Refused) >= g.blocking:
			l.abandon(g.keysGone(rs))
			then(l.check())
		case rs.count(master.Refilled) > 0:
			then(errRefilled)
		default:
			then(l.noteFailure(g.noQuorum(rs)))
		}
	})
}

// lengthen applies a round that a majority agreed to, if the old validity has
// not ended. After that, the keys it found may be its own refills, set after
// another holder came and went.
func (l *Lease) lengthen(start clock.Instant, ttl time.Duration) error {
	config := l.client.config
	l.mu.Lock()
	defer l.mu.Unlock()
	now := config.clock.Now()
	if err := l.checkAt(now); err != nil {
		return err
	}
	if until := start.Add(clock.Validity(ttl, config.driftFactor)); until.Left(now) > l.until.Left(now) {
		l.until = until
	}
	if ttl >= l.request.ttl {
		l.renewAt = start.Add(l.request.ttl / 3)
	}
	l.renewalErr = nil
	l.setTimer(now)
	return nil
}

// noteFailure keeps err, to explain the loss if no later round succeeds.
func (l *Lease) noteFailure(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ended := l.checkAt(l.client.config.clock.Now()); ended != nil {
		return ended
	}
	l.renewalErr = err
	return err
}
