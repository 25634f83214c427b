package protocol

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

var (
	errDetached = fmt.Errorf("%w with Detach", ErrReleased)
	errLateHeir = fmt.Errorf("%w: its validity ran out, by this machine's clock, before it was adopted", ErrLost)
)

// Detach ends the lease here, leaves its keys, and returns what an heir needs.
func (l *Lease) Detach() (wire.Handle, error) {
	c := l.c
	if err := l.Check(); err != nil {
		return wire.Handle{}, err
	}
	h := wire.Handle{
		Prefix: c.Prefix, Value: wire.Value{Attempt: l.attempt.ID(), Vote: l.Token, Owner: l.Owner},
		Names: l.Request.Names, Permits: l.Permits, Permit: l.Permit, TTL: l.TTL, Longest: l.longestTTL,
		Until: c.now.Time.Add(l.until.Left(c.now.Lease)),
	}
	l.stop(errDetached)
	l.freed = true
	c.removeLease(l)
	c.sendLate() // a key that came after the heir would stay
	if l.ticket != "" {
		c.send(c.all, l.attempt.Leave(l.ticket))
	}
	return h, nil
}

// Adopt is an Acquire, with a new attempt and a new token, in which the giver's
// keys count as free and are needed. Resuming the giver's attempt would be
// unsafe: catch-up can copy its key back after a later holder has come and gone.
// The request's names, kind and permits are the handle's.
func (c *Client) Adopt(r *Request, giver wire.Handle, caller Caller) *Acquire {
	r.Wait = false // it passes the queue
	a := &Acquire{op: op{c: c, caller: caller}, Request: r, giver: &giver}
	a.permits.trying = giver.Permit
	c.act()
	a.tryToAdopt()
	return a
}

// isLate reports whether the giver's validity is over. Its keys may have come
// back since, by a late refill or a copy, but the name was not its own throughout.
func (a *Acquire) isLate() bool { return a.giver != nil && !a.c.now.Time.Before(a.giver.Until) }

func (a *Acquire) tryToAdopt() {
	if a.isLate() {
		a.giveUp(errLateHeir)
	} else {
		a.try()
	}
}

// adoptionRequest has the handle stay spent until no heir can be in time.
func (a *Acquire) adoptionRequest() *wire.Request {
	longest := a.giver.Longest // which may be above this client's max TTL
	return a.attempt.Adopt(a.keyTTL(), a.giver.Value.Attempt, longest+clock.Drift(max(longest, a.c.MaxTTL), a.c.DriftFactor))
}

// clearGiver follows a grant. It releases the giver's keys where the heir did
// not replace them, as on a master that was catching up. Beside the next
// holder's, such a key would turn into nobody's at the next restart.
func (a *Acquire) clearGiver() {
	for i, vote := range a.attempt.votes {
		if a.giver != nil && vote.Status != wire.Voted {
			a.c.send(only(i), wire.Found(a.attempt.Keys, a.giver.Value.Attempt).Release(a.giver.Longest, ""))
		}
	}
}

// adoptionLost returns why a vote shows that the handle is of no more use, or nil.
func (a *Acquire) adoptionLost(rs replies) error {
	c := a.c
	if rs.count(wire.Refused) >= c.blocking {
		return c.keysGone(rs)
	}
	if slices.ContainsFunc(rs, func(r wire.Reply) bool { return r.Status == wire.Held }) && rs.count(wire.Refused, wire.Held) >= c.blocking {
		if !c.held(a.attempt.names, rs).split || a.splits >= splitRetries {
			return fmt.Errorf("%w: its handle has been used", ErrLost)
		}
	}
	return nil
}

// adoptionFailed tries again, through outages too, while the giver's keys last.
func (a *Acquire) adoptionFailed(reason error) {
	switch a.reason = reason; {
	case isFinal(reason) || a.Once && !errors.Is(reason, ErrHeld):
		a.giveUp(reason)
	case errors.Is(reason, ErrHeld): // by a rival heir, who may fail too
		a.splits = min(a.splits+1, splitRetries)
		a.after(a.splitPause(), a.tryToAdopt)
	default:
		a.outages++
		a.after(a.backoff(a.RetryInterval), a.tryToAdopt)
	}
}
