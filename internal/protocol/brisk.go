package protocol

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// A round needs only a majority. So while a client's lone caller takes one brief
// lock right after another, only the quickest majority is asked at once. The
// other masters get the same requests a moment later, several to a call. To the
// protocol that is a slow link. Any other request, and any doubt, ends the wait.

const (
	// lateBy bounds that moment. On a long link it is four rounds.
	lateBy = 2 * time.Millisecond
	// Of so many attempts two go to all at once, to find out who is quickest now.
	raceEvery = 64

	// Whole locks may wait for longer. These bound them, since a large call holds up
	// others, and a counter that lags costs another client a Confirm.
	maxLate, maxLag = 32, 30 * time.Millisecond
)

// brisk is what a client knows of its latest lock.
type brisk struct {
	late  []Send
	since time.Time
	timer timer

	quickest Set // the first majority to vote, or none if it was slow or something was in the way
	took     time.Duration
	released time.Time // if it was held only briefly
	streak   int       // of attempts that came right after such a Release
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
	if request.Votes() && !b.canWait(c.now.Time) {
		c.sendLate()
	}
	if len(b.late) == 0 {
		b.since = c.now.Time
	}
	if request.Votes() || len(b.late) == 0 {
		c.after(&b.timer, b.patience(), c.sendLate)
	}
	c.Out.Sends, b.late = append(c.Out.Sends, Send{b.quickest, request}), append(b.late, Send{c.all &^ b.quickest, request})
}

// canWait reports whether what is kept back is only whole locks, taken and
// released. They leave no key, and are sent just to keep the counters in step.
func (b *brisk) canWait(now time.Time) bool {
	n := len(b.late)
	return n >= 2 && n < maxLate && now.Sub(b.since) < maxLag && b.late[n-2].Request.Attempt == b.late[n-1].Request.Attempt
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
	return b.streak%raceEvery > 1 && b.patience() < a.TTL/10
}

func (a *Acquire) noteGrant(l *Lease) {
	b := &a.c.brisk
	quickest := a.attempt.votes.with(wire.Voted)
	b.took = -a.attempt.start.Left(l.Granted)
	if l.Rounds > 1 || a.reason != nil || b.took >= maxLag {
		quickest = 0
	}
	if quickest != b.quickest {
		a.c.sendLate() // no request may pass one that was kept back
	}
	b.quickest = quickest
}

// isBrisk reports whether the lease's Release may go to the quickest first.
func (l *Lease) isBrisk() bool {
	return l.c.voting == 0 && l.next == nil && l.Held() < l.c.brisk.patience()
}

func (l *Lease) noteRelease(rs replies) {
	b := &l.c.brisk
	if l.Held() < b.patience() {
		b.released = l.c.now.Time
	}
	if rs.passed() {
		b.quickest = 0
	}
}

func (rs replies) passed() bool {
	return slices.ContainsFunc(rs, func(r wire.Reply) bool { return r.Passed })
}
