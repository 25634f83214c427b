package protocol

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// The queue is advice: nothing in this file can make a grant unsafe.

const (
	// QueuePoll is the longest pause of a waiter in the queue. Each try renews
	// its ticket, which lives for 700 ms (lua/queue.lua).
	QueuePoll = 250 * time.Millisecond

	firstBackoff = 10 * time.Millisecond

	// wakeGrace is how long a woken waiter waits for a majority's wake-ups. A
	// try that overtook the release on some masters would split the vote.
	wakeGrace = 2 * time.Millisecond

	// firstPatience is how long a waiter for a set keeps its free names from
	// others while one holder is in the way. See standAside.
	firstPatience = 500 * time.Millisecond
)

// A waiter is the part of an [Acquire] that waits.
type waiter struct {
	arrived time.Time
	arrival string // its ticket
	ticket  string // the same, or empty while it is out of the masters' queue
	listed  bool   // the ticket may be in that queue
	reason  error  // why the latest try failed
	outages int    // in a row
	place

	wokenBy Set
	asleep  func() // what a wake-up goes on with, or nil

	dozer      dozer
	alertUntil time.Time // it does not ask to doze before
	alertFor   time.Duration

	blocker      string
	blockedSince time.Time
	stoodAside   int
}

// pause waits until the try after one that failed.
func (a *Acquire) pause(reason error) {
	c := a.c
	if a.reason = reason; !a.headLine() {
		return
	}
	held, ok := errors.AsType[*HeldError](reason)
	if !ok {
		// A waiter that cannot win must not keep the masters it reaches from others.
		a.leaveQueue()
		a.unlistNext()
		a.ticket = ""
		a.outages++
		a.sleep(a.backoff(a.line.retryInterval), a.try)
		return
	}
	a.outages = 0
	c.listen()
	if a.ticket == "" {
		a.ticket = a.arrival
		a.try()
		return
	}

	switch now := c.now.Time; {
	case held.id != a.blocker || a.blockedSince.IsZero():
		a.blocker, a.blockedSince = held.id, now
		a.beAlert()
	case len(a.Names) > 1:
		if now.Sub(a.blockedSince) > firstPatience<<a.stoodAside {
			a.standAside(held.Name)
			return
		}
	case (held.By == ByLease || a.Permits > 0) && a.splits == 0 && !now.Before(a.alertUntil) && c.mayDoze():
		a.nap()
		return
	}
	pause := a.poll()
	if held.Left >= 0 {
		pause = min(pause, held.Left+time.Millisecond) // an expiry sends no wake-up
	}
	// One that got no vote is no party to the split, and whoever yields wakes it.
	if a.splits > 0 && a.splits <= splitRetries && (!held.outvoted || !a.isExclusive() || !c.isSubscribed()) {
		pause = min(pause, a.splitPause())
	}
	a.sleep(pause, a.try)
}

func (a *Acquire) backoff(most time.Duration) time.Duration {
	return a.c.jitter(min(most, firstBackoff<<min(a.outages-1, 24)))
}

func (a *Acquire) poll() time.Duration { return a.c.jitter(min(a.RetryInterval, QueuePoll)) }

// standAside waits in the queue of the one name that is in the way.
//
// A waiter for a set keeps later callers from all its names, or it could
// starve. But the holder it waits for may itself want one of them, and a free
// name has to be granted. So it lets go of the others until that holder is
// gone. Its patience doubles each time, so in the end it outlasts any hold.
func (a *Acquire) standAside(name string) {
	c := a.c
	a.stoodAside++
	a.blocker = ""
	others := wire.NewKeys(c.Prefix, slices.DeleteFunc(slices.Clone(a.Names), func(n string) bool { return n == name })...)

	isFree := func(rs replies) quorum.Result {
		free := len(listedBy(rs)[0])
		return quorum.Decide(len(rs), free, len(rs)-free-rs.count(wire.Pending))
	}
	keys := wire.NewKeys(c.Prefix, name)
	var peek func()
	peek = func() {
		a.rearm()
		c.send(c.all, others.Leave(a.ticket)) // each time, since a Peek keeps the ticket alive where a Leave was lost
		a.ask(keys.Peek(a.ticket), func(rs replies) bool { return rs.isHeard() && isFree(rs) != quorum.Pending }, func(rs replies) {
			if rs.heard() == quorum.Won && isFree(rs) == quorum.Lost {
				a.sleep(a.poll(), peek)
			} else {
				a.try() // which handles any error
			}
		})
	}
	peek()
}

// listedBy returns, for each number in the replies, the masters that list it.
func listedBy(rs replies) map[int64][]int {
	masters := map[int64][]int{}
	for i, r := range rs {
		if r.Status == wire.Numbers {
			for _, n := range r.Detail.Numbers {
				masters[n] = append(masters[n], i)
			}
		}
	}
	return masters
}

// leaveQueue takes the ticket from the masters' queue, if it may be there.
func (a *Acquire) leaveQueue() {
	if c := a.c; a.listed && c.group.ready {
		keys := a.queueKeys()
		if a.Lease != nil && a.permits.served {
			c.send(c.all, keys.Served(a.arrival))
		} else {
			c.send(c.all, keys.Leave(a.arrival))
		}
	}
	a.listed = false
}

// sleep goes on with then after d, or once the masters wake the waiter.
func (a *Acquire) sleep(d time.Duration, then func()) {
	a.asleep = then
	if a.after(d, a.wakeUp); a.wokenBy != 0 {
		a.stir()
	}
}

func (a *Acquire) stir() {
	switch {
	case a.asleep == nil:
	case a.wokenBy.Len() >= a.c.majority:
		a.wakeUp()
	default:
		a.after(wakeGrace, a.wakeUp)
	}
}

func (a *Acquire) wakeUp() {
	then := a.asleep
	a.asleep = nil
	a.c.timers.stop(&a.timer)
	then()
}

// rearm forgets the wake-ups before a try.
func (a *Acquire) rearm() {
	a.wokenBy = 0
	a.c.wakeDozer(&a.dozer)
}

func (c *Client) listen() {
	if !c.lines.listening {
		c.lines.listening, c.Out.Listen = true, true
	}
}

// Wake takes a master's word that key is free, and that ticket is first in its queue.
func (c *Client) Wake(master int, ticket, key string) {
	if a := c.lines.talking[ticket]; a != nil {
		if a.Permits > 0 {
			a.hintPermit(master, strings.TrimPrefix(key, c.Prefix))
		}
		a.wokenBy |= only(master)
		a.stir()
	} else if ticket == wire.RollCall(c.ID) {
		c.rouse(key)
	}
}

// Subscribed takes word that a master's wake-ups before now may have been missed.
func (c *Client) Subscribed(master int) {
	c.dozers.subscribed |= only(master)
	c.rouseAll()
	for _, ticket := range slices.Sorted(maps.Keys(c.lines.talking)) {
		c.Wake(master, ticket, "")
	}
}

// Unsubscribed takes word that a master's wake-ups have stopped, as they do when it dies.
func (c *Client) Unsubscribed(master int) {
	c.dozers.subscribed &^= only(master)
	c.rouseAll()
}
