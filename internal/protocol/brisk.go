package protocol

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// A round needs only a majority. So while a client's lone caller takes one free
// lock right after another, only the quickest majority is asked at once. The
// other masters get the same requests a moment later, several to a call. To the
// protocol that is a slow link. Any other request, and any doubt, ends the wait.

const (
	// lateBy bounds that moment. On a long link only a Release is kept back, and for four rounds.
	lateBy = 2 * time.Millisecond
	// Of so many attempts two go to all at once, to find out who is quickest now.
	raceEvery = 64

	giveWay = time.Millisecond // see isBehindSuccessor
)

// brisk is what a client knows of its latest lock.
type brisk struct {
	late  []Send
	timer timer

	quickest Set // the first majority to vote, or none if something was in the way
	took     time.Duration
	released time.Time
	waited   time.Duration
	passed   string // its name, if the Release woke a waiter
	streak   int    // of attempts that came right after a Release
}

func (b *brisk) patience() time.Duration { return max(lateBy, 4*b.took) }

// askBriskly is op.ask for an Acquire, or a Release, that may go to the quickest first.
func (o *op) askBriskly(may bool, request *wire.Request, enough func(replies) bool, then func(replies)) {
	c, b := o.c, &o.c.brisk
	if !may || b.streak == 0 || b.quickest == 0 || b.quickest == c.all || c.closed {
		o.ask(request, enough, then)
		return
	}
	o.round = c.newRound(func(rs replies) bool {
		if rs.count(wire.Voted, wire.OK, wire.Pending) < len(rs) || rs.passed() {
			c.sendLate()
		}
		return enough(rs)
	}, then)
	request.Sink = o.round
	if len(b.late) == 0 {
		c.after(&b.timer, b.patience(), c.sendLate)
	}
	c.Out.Sends, b.late = append(c.Out.Sends, Send{b.quickest, request}), append(b.late, Send{c.all &^ b.quickest, request})
}

func (c *Client) sendLate() {
	if b := &c.brisk; len(b.late) > 0 {
		c.Out.Sends, b.late = append(c.Out.Sends, b.late...), emptied(b.late)
		c.timers.stop(&b.timer)
	}
}

// isBrisk notes a new attempt, and reports whether its Acquire may go to the quickest first.
func (a *Acquire) isBrisk() bool {
	c, b := a.c, &a.c.brisk
	if b.streak++; c.now.Time.Sub(b.released) >= b.patience() || c.voting > 1 || a.reason != nil || !a.isExclusive() || a.giver != nil {
		b.streak = 0
	}
	b.released = time.Time{}
	return b.took < lateBy/2 && b.streak%raceEvery > 1
}

func (a *Acquire) noteGrant(l *Lease) {
	b := &a.c.brisk
	quickest := a.attempt.votes.with(wire.Voted)
	if l.Rounds > 1 || a.reason != nil {
		quickest = 0
	}
	if quickest != b.quickest {
		a.c.sendLate() // no request may pass one that was kept back
	}
	b.quickest, b.took, b.waited = quickest, -a.attempt.start.Left(l.Granted), 0
	if !a.blockedSince.IsZero() {
		b.waited = a.c.now.Time.Sub(a.arrived)
	}
}

// isBrisk reports whether the lease's Release may go to the quickest first.
func (l *Lease) isBrisk() bool {
	return l.c.voting == 0 && l.next == nil && l.Held() < l.c.brisk.patience()
}

func (l *Lease) noteRelease(rs replies) {
	b := &l.c.brisk
	if b.released = l.c.now.Time; rs.passed() {
		b.passed, b.quickest = l.Names[0], 0
	}
}

// isBehindSuccessor reports whether the client has just handed the name to the
// first of a long queue. A try now would only get in the way of that one's.
func (a *Acquire) isBehindSuccessor() bool {
	b := &a.c.brisk
	return b.passed == a.Names[0] && b.waited > 10*giveWay && a.c.now.Time.Sub(b.released) < giveWay
}

func (rs replies) passed() bool {
	return slices.ContainsFunc(rs, func(r wire.Reply) bool { return r.Passed })
}
