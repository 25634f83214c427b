package protocol

import (
	"errors"
	"fmt"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// An attempt is one run of the protocol's Acquire, for the call that it is part of.
type attempt struct {
	*wire.Attempt // nil between attempts
	names         []string
	start         clock.Instant
	marks         []string // one round with the Confirm
	votes         replies
	ballot        quorum.Ballot
}

// 1. Read the clock, then ask every master for its vote, under a new id. An id
// that served twice would let a late release delete the keys of a later attempt.
func (a *Acquire) askForVotes() {
	c := a.c
	names, keys := a.target()
	id := wire.NewAttemptID(c.Prefix, a.Shared, c.now.Time, c.Random.Uint64())
	a.attempt = attempt{Attempt: wire.NewAttempt(keys, id, a.Owner), names: names, start: c.now.Lease, marks: c.group.marks}
	a.askBriskly(a.isBrisk(), a.request(), a.hasCandidate, a.chooseCandidate)
	a.round.marks = a.attempt.marks
	a.listNext()
}

func (a *Acquire) request() *wire.Request {
	if a.giver != nil {
		return a.adoptionRequest()
	}
	r := a.attempt.Acquire(a.keyTTL(), a.ticket, a.permits.vacant)
	if a.expectsRivals() {
		return r.Contended()
	}
	return r
}

// keyTTL is how long the keys are set for. A min hold has to outlast a holder that dies.
func (r *Request) keyTTL() time.Duration { return max(r.TTL, r.MinHold) }

// hasCandidate reports whether a majority has voted, or else whether none can
// and it is clear if that means held or no quorum.
func (a *Acquire) hasCandidate(rs replies) bool {
	voted := rs.count(wire.Voted)
	result := quorum.Decide(len(rs), voted, len(rs)-voted-rs.count(wire.Pending))
	return result == quorum.Won || result == quorum.Lost && rs.isHeard() && !a.mayRepeat(rs) ||
		rs.spoilt(wire.Voted) && (a.repeats < eagerRepeats || result == quorum.Lost)
}

// mayRepeat reports whether the answers still to come can show that only marks are in the way.
func (a *Acquire) mayRepeat(rs replies) bool {
	return rs.count(wire.Spoilt) > 0 && rs.count(wire.Voted, wire.Spoilt, wire.Pending) >= a.c.majority
}

// 2. The highest of the first majority of votes is the candidate. If a majority
// voted exactly that, it is the token.
func (a *Acquire) chooseCandidate(votes replies) {
	t := &a.attempt
	t.votes, t.ballot = votes, quorum.NewBallot(len(votes))
	for i, r := range votes {
		if r.Status == wire.Voted {
			t.ballot.Vote(i, r.Vote)
		} else {
			t.ballot.Refuse(i) // a master whose vote is late can still confirm
		}
	}
	switch {
	case t.ballot.Result() == quorum.Won:
		a.grant(1)
	case t.ballot.Candidate() == 0:
		a.fail(votes, votes.spoilt(wire.Voted))
	default:
		a.confirm()
	}
}

// 3. Otherwise have it confirmed.
func (a *Acquire) confirm() {
	t := &a.attempt
	decided := func(rs replies) bool {
		for i, r := range rs {
			if r.Status != wire.Pending {
				t.ballot.Confirm(i, r.Status == wire.OK)
			}
		}
		return t.ballot.Result() != quorum.Pending || rs.count(wire.Spoilt) > 0 && a.repeats < eagerRepeats
	}
	a.ask(t.Confirm(t.ballot.Candidate()), decided, func(rs replies) {
		if t.ballot.Result() == quorum.Won {
			a.grant(2)
			return
		}
		for i, r := range rs {
			if was := t.votes[i].Status; was == wire.Voted || was == wire.Pending {
				t.votes[i] = r
			}
		}
		a.fail(t.votes, rs.count(wire.Spoilt) > 0)
	})
	a.round.marks = t.marks
	for i, vote := range t.votes {
		a.round.replies[i].State = vote.State
	}
}

// 4. The validity counts from step 1. If it has passed, release.
func (a *Acquire) grant(rounds int) {
	c, t := a.c, &a.attempt
	l := &Lease{
		Request: a.Request, Names: t.names, Token: t.ballot.Candidate(), Permit: a.permits.trying, Votes: t.ballot.Backers(), Rounds: rounds,
		c: c, attempt: t.Attempt, ticket: a.ticket, waitedLong: a.hasWaitedLong(), until: t.start.Add(clock.Validity(a.TTL, c.DriftFactor)),
	}
	switch {
	case c.closed:
		a.giveUp(ErrClosed)
	case a.isLate():
		a.giveUp(errLateHeir)
	case l.until.Left(c.now.Lease) <= l.margin():
		a.yield(&QuorumError{
			Masters: c.explain(t.votes),
			Reason:  fmt.Sprintf("the votes took %v, too long for a TTL of %v", Rounded(-t.start.Left(c.now.Lease)), a.TTL),
		})
	default:
		l.begin(t.start)
		a.noteGrant(l)
		a.clearGiver()
		a.endAttempt()
		a.won(l)
	}
}

// fail says why the vote was lost: held if a majority of voting masters
// answered and one of them said so, and otherwise no quorum. If marks were in
// the way, a new attempt follows at once, and the caller sees nothing of it.
func (a *Acquire) fail(rs replies, byMarks bool) {
	if a.repeats++; byMarks && a.repeats <= maxRepeats {
		a.undo()
		a.askForVotes()
		return
	}
	a.repeats = 0
	if a.giver != nil {
		if lost := a.adoptionLost(rs); lost != nil {
			a.giver = nil // its keys are of use to nobody now, so they are released and not put back
			a.giveUp(lost)
			return
		}
	}
	if rs.heard() == quorum.Won && rs.count(wire.Held, wire.Queued) > 0 {
		a.yield(a.c.held(a.attempt.names, rs))
		return
	}
	err := a.c.noQuorum(rs)
	if failed, ok := errors.AsType[*QuorumError](err); ok && rs.heard() != quorum.Lost {
		failed.Reason, failed.split = "too few masters confirmed the token", true
	}
	a.yield(err)
}

// yield releases an attempt that has failed.
func (a *Acquire) yield(reason error) {
	a.undo()
	a.endAttempt()
	a.lost(reason)
}

func (a *Acquire) undo() {
	c := a.c
	if a.giver != nil {
		c.send(c.all, a.attempt.Disown(a.keyTTL(), a.giver.Value))
		return
	}
	c.send(c.all, a.attempt.Yield(a.keyTTL(), a.ticket))
	c.freed.add(a.attempt.Attempt)
}
