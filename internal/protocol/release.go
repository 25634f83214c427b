package protocol

import (
	"errors"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// A Release is one call to end a lease and free its keys.
type Release struct {
	op
	// First says that the keys had not been freed before.
	First bool
	// Loss is why the lease was over before the call, or nil.
	Loss error
	Held time.Duration
}

// Release is over once a majority has freed the lock. If it fails or is
// cancelled, the masters' outboxes go on with it for up to one TTL.
func (l *Lease) Release(caller Caller) *Release {
	c := l.c
	r := &Release{op: op{c: c, caller: caller}, First: !l.freed}
	if l.stop(ErrReleased); !errors.Is(l.Cause, ErrReleased) {
		r.Loss = l.Cause
	}
	if r.Held = l.Held(); l.freed {
		r.finish(nil)
		return r
	}
	brisk := l.isBrisk()
	request := l.free()
	r.askBriskly(brisk, request, r.isDecided, func(rs replies) {
		l.noteRelease(rs)
		l.noteTurn(rs)
		c.freed.addAfter(request) // any sooner, a second release could overtake this one and make it look lost
		var err error
		switch {
		case r.Loss != nil:
		// Keys that are missing only after the validity were not missing while it was used.
		case rs.count(wire.Refused) >= c.blocking && l.until.Left(c.now.Lease) > 0:
			r.Loss = c.keysGone(rs)
		case rs.count(wire.Failed) >= c.blocking:
			err = c.noQuorum(rs)
		}
		r.finish(err)
	})
	return r
}

func (r *Release) isDecided(rs replies) bool {
	c, gone := r.c, rs.count(wire.Refused)
	mayBeLost := gone+rs.count(wire.Pending) >= c.blocking
	return gone >= c.blocking || rs.count(wire.Failed) >= c.blocking ||
		!mayBeLost && rs.count(wire.OK, wire.Refused, wire.SitsOut) >= c.majority
}

// abandon ends the lease, unless it has ended, and frees its keys with nobody waiting.
func (l *Lease) abandon(cause error) {
	if c := l.c; !l.freed {
		l.stop(cause)
		request := l.free()
		c.send(c.all, request)
		c.freed.addAfter(request)
		c.Out.Abandoned = append(c.Out.Abandoned, l)
	}
}

func (l *Lease) shutDown() {
	if l.Busy {
		l.stop(ErrShutDown)
	} else {
		l.abandon(ErrShutDown)
	}
}

// free returns the request that deletes the keys of a lease that has ended, or
// has them expire at the end of its min hold.
func (l *Lease) free() *wire.Request {
	l.freed = true
	l.c.removeLease(l)
	if l.Permits > 0 {
		l.c.vacated.put(l.Request.Names[0], l.Permit, l.Permits)
	}
	if next := l.next; next != nil && next.asleep != nil {
		next.after(wakeGrace, next.wakeUp) // no wake-up comes after an expiry, or on a denied channel
	}
	l.next = nil
	if hold := l.MinHold + l.Granted.Left(l.c.now.Lease); l.MinHold > 0 && hold > 0 {
		return l.attempt.Linger(min(clock.Outlast(hold, l.c.DriftFactor), l.c.MaxTTL), l.ticket)
	}
	return l.attempt.Release(l.longestTTL, l.ticket)
}
