package protocol

import (
	"container/list"
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// lines line up a client's waiters for the same lock, so that only the first of
// each line talks to the masters.
type lines struct {
	byKey       map[lineKey]*line
	talking     map[string]*Acquire // the waiters that are not behind another, by ticket
	lastArrival int64
	listening   bool
}

type lineKey struct {
	names          string
	count, permits int
	shared         bool
}

type line struct {
	key           lineKey
	first         *Acquire
	behind        list.List     // of *Acquire
	reason        error         // why they wait
	retryInterval time.Duration // the shortest that any of them asked for
}

// A place is where a waiter stands in its line.
type place struct {
	line   *line
	behind *list.Element // nil for the first
	next   *Acquire      // the one that its latest attempt put in the masters' queue
}

func (a *Acquire) lineKey() lineKey {
	if len(a.Names) > 1 {
		return lineKey{fmt.Sprintf("%q", a.Names), len(a.Names), 0, a.Shared}
	}
	return lineKey{a.Names[0], 1, a.Permits, a.Shared}
}

// isExclusive reports whether a grant to this call leaves nothing for the next.
// Other calls try side by side, and line up only once they have to wait.
func (a *Acquire) isExclusive() bool { return a.Permits == 0 && !a.Shared }

// arrive gives a new waiter its ticket and its place.
func (a *Acquire) arrive() {
	c, key := a.c, a.lineKey()
	c.lines.lastArrival = max(c.now.Time.UnixNano(), c.lines.lastArrival+2)
	a.arrival = wire.Ticket(c.lines.lastArrival, c.ID, a.Shared)
	a.ticket, a.arrived = a.arrival, c.now.Time
	l := c.lines.byKey[key]
	if l == nil {
		if a.isExclusive() {
			a.startLine(key)
		}
		a.talk()
		return
	}
	a.line, l.retryInterval = l, min(l.retryInterval, a.RetryInterval)
	// After an outage the first is out of the masters' queue, and may sleep for long.
	if first := l.first; first.asleep != nil && first.ticket == "" && first.timer.at.Sub(c.now.Time) > a.RetryInterval {
		first.hush()
		first.behind, l.first = l.behind.PushFront(first), a
		a.talk()
		return
	}
	a.behind = l.behind.PushBack(a)
}

func (a *Acquire) startLine(key lineKey) {
	a.line = &line{key: key, first: a, retryInterval: a.RetryInterval}
	a.c.lines.byKey[key] = a.line
}

func (a *Acquire) talk() {
	if a.c.lines.talking[a.arrival] = a; a.isBehindSuccessor() {
		a.after(giveWay, a.try)
	} else {
		a.try()
	}
}

func (a *Acquire) hush() {
	delete(a.c.lines.talking, a.arrival)
	a.c.timers.stop(&a.timer)
	a.c.wakeDozer(&a.dozer)
	a.asleep = nil
}

// headLine tells a waiter's line why it waits, and reports whether it is the
// first. One that was in no line joins it now.
func (a *Acquire) headLine() bool {
	if a.line == nil {
		key := a.lineKey()
		if l := a.c.lines.byKey[key]; l != nil {
			a.hush()
			a.leaveQueue()
			a.line, a.behind, l.retryInterval = l, l.behind.PushBack(a), min(l.retryInterval, a.RetryInterval)
			return false
		}
		a.startLine(key)
	}
	a.line.reason = a.reason
	return true
}

// listNext puts the line's second waiter in the masters' queue, in the same call
// as an attempt, which spares it a try of its own. A set or a semaphore would
// keep names from others that it may never take.
func (a *Acquire) listNext() {
	if a.next = nil; a.ticket != "" && len(a.Names) == 1 && a.isExclusive() && a.line.behind.Len() > 0 {
		// One that this call has passed would come first there, and never try.
		if next := a.line.behind.Front().Value.(*Acquire); next.arrival > a.arrival {
			a.next, next.listed = next, true
			a.c.send(a.c.all, a.attempt.Peek(next.arrival))
		}
	}
}

func (a *Acquire) unlistNext() {
	if a.next != nil && !a.next.over {
		a.next.leaveQueue()
	}
	a.next = nil
}

// depart takes a call that is over from the masters' queue and from its line,
// and gives the next waiter its turn.
func (a *Acquire) depart() {
	if !a.Wait {
		return
	}
	a.hush()
	// A lease's release takes its ticket from the queues of its own names.
	if a.Lease == nil || a.Permits > 0 {
		a.leaveQueue()
	}
	l := a.line
	switch {
	case l == nil:
		return
	case a.behind != nil:
		l.behind.Remove(a.behind)
		return
	case a.Lease != nil && l.behind.Len() > 0:
		l.reason = &HeldError{Name: a.Lease.Names[0], Owner: a.Owner, Left: a.TTL}
		// Those for whom there is room too go side by side. They start in their
		// order, since the first that is refused heads the line again.
		var along []*Acquire
		for l.behind.Len() > 0 && (a.Shared || a.passOn(l.behind.Front().Value.(*Acquire))) {
			along = append(along, l.pop())
		}
		for _, next := range slices.Backward(along) {
			next.line = nil
			defer next.talk()
		}
	}
	if l.behind.Len() == 0 {
		delete(a.c.lines.byKey, l.key)
		return
	}
	l.first = l.pop()
	if a.Lease == nil || a.next != l.first {
		l.first.talk()
		return
	}
	// It is in the masters' queue already, and the name is taken.
	next := l.first
	a.c.listen()
	a.c.lines.talking[next.arrival], a.Lease.next, next.ticket = next, next, next.arrival
	next.sleep(next.poll(), next.try)
}

func (l *line) pop() *Acquire {
	a := l.behind.Remove(l.behind.Front()).(*Acquire)
	a.behind, a.reason = nil, nil
	return a
}
