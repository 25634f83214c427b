package protocol

import "time"

// giveWay is how long a client stands back after it has passed a name on.
const giveWay = time.Millisecond

// A turn is a client's latest lock, if a waiter got it next.
type turn struct {
	name  string
	ended time.Time
	long  bool // the client had waited for long, so the queue is likely to be long still
}

func (l *Lease) noteTurn(rs replies) {
	if rs.passed() {
		l.c.turn = turn{l.Names[0], l.c.now.Time, l.waitedLong}
	}
}

func (a *Acquire) hasWaitedLong() bool {
	return !a.blockedSince.IsZero() && a.c.now.Time.Sub(a.arrived) > 10*giveWay
}

// isBehindSuccessor reports whether the client has just handed the name to the
// first of a long queue. A try now would only get in the way of that one's.
func (a *Acquire) isBehindSuccessor() bool {
	t := &a.c.turn
	return t.name == a.Names[0] && t.long && a.c.now.Time.Sub(t.ended) < giveWay
}

// expectsRivals reports whether the next attempt is likely to meet a holder or a queue.
func (a *Acquire) expectsRivals() bool {
	if !a.isExclusive() || a.reason == nil && a.c.turn.name != a.Names[0] {
		return false
	}
	a.c.turn = turn{}
	return true
}
