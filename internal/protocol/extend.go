package protocol

import (
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// CheckTTL returns ttl in whole milliseconds, as the masters count it. No lease
// may be longer than the max TTL, since that is how long a master sits out.
func (c *Config) CheckTTL(ttl time.Duration) (time.Duration, error) {
	switch {
	case ttl > c.MaxTTL:
		return 0, ConfigError("the TTL of %[1]v is above the max TTL of %[2]v. Either renew a shorter lease: "+
			"client.Do(ctx, name, fn), or client.Acquire(ctx, name, redlock.WithAutoRenew()). "+
			"Or raise the max TTL on every client: redlock.Open(masters, redlock.WithMaxTTL(%[3]d*time.Second)), or --max-ttl %[1]v; "+
			"locking then stops for that long if most masters restart at once", ttl, c.MaxTTL, (ttl-1)/time.Second+1)
	case ttl <= 0 || clock.Validity(ttl.Truncate(time.Millisecond), c.DriftFactor) <= 0:
		return 0, ConfigError("the TTL is %v, which leaves no time once clock drift is allowed for", ttl)
	}
	return ttl.Truncate(time.Millisecond), nil
}

// An extension is one run of the protocol's Extend.
type extension struct {
	op
	lease   *Lease
	ttl     time.Duration
	start   clock.Instant
	repeats int
}

// Extend makes the lease valid for ttl from now, less drift, and never shortens it.
func (l *Lease) Extend(ttl time.Duration, caller Caller) Operation {
	e := &extension{op: op{c: l.c, caller: caller}, lease: l}
	var err error
	if e.ttl, err = l.c.CheckTTL(ttl); err != nil {
		e.finish(err)
	} else {
		e.lengthenKeys()
	}
	return e
}

// 1. Read the clock, and lengthen the keys.
func (e *extension) lengthenKeys() {
	l := e.lease
	if err := l.Check(); err != nil {
		e.finish(err)
		return
	}
	e.start, l.longestTTL = e.c.now.Lease, max(l.longestTTL, e.ttl)
	e.ask(l.attempt.Extend(e.ttl, l.Token), e.isDecided, e.count)
	e.round.marks = e.c.group.marks
}

func (e *extension) isDecided(rs replies) bool {
	c := e.c
	kept, gone, pending := rs.count(wire.OK), rs.count(wire.Refilled, wire.Refused), rs.count(wire.Pending)
	return kept >= c.majority || gone >= c.blocking || rs.spoilt(wire.OK) && e.repeats < eagerRepeats ||
		kept+pending < c.majority && gone+pending < c.blocking
}

// 2. Count the answers.
func (e *extension) count(rs replies) {
	c, l := e.c, e.lease
	switch {
	// After the old validity, the keys that the round found may be its own
	// refills, set after another holder came and went.
	case l.Check() != nil:
		e.finish(l.Cause)
	// A refill does not count: someone else may have held that master meanwhile.
	case rs.count(wire.OK) >= c.majority:
		e.lengthenValidity()
	case rs.count(wire.Refilled, wire.Refused) >= c.blocking:
		l.abandon(c.keysGone(rs))
		e.finish(l.Cause)
	case (rs.count(wire.Refilled, wire.Spoilt) > 0 || slices.ContainsFunc(rs, wire.Reply.Repeated)) && e.repeats < maxRepeats:
		e.repeats++
		e.lengthenKeys()
	default:
		l.renewalErr = c.noQuorum(rs) // explains the loss, if no later round succeeds
		e.finish(l.renewalErr)
	}
}

// 3. The new validity counts from step 1.
func (e *extension) lengthenValidity() {
	l, now := e.lease, e.c.now.Lease
	if until := e.start.Add(clock.Validity(e.ttl, e.c.DriftFactor)); until.Left(now) > l.until.Left(now) {
		l.until = until
	}
	if e.ttl >= l.TTL {
		l.renewAt, l.renewing = e.start.Add(l.TTL/3), false
	}
	l.renewalErr = nil
	l.setTimer()
	e.finish(nil)
}
