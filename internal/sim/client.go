package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/transport/outbox"
	"github.com/redfence/redfence/internal/wire"
)

// A client is one process. It drives a core, in place of package redlock.
type client struct {
	w        *world
	index    int
	owner    string
	core     *protocol.Client
	out      protocol.Output // being carried out
	links    []*link
	callers  []*caller
	adopting int // of those
	started  time.Duration

	rate    rate
	slept   time.Duration // by its wall clock, while its other clock stood still
	timerAt time.Duration // of the next tick, or 0

	channel   string
	listening bool

	dead, paused, closed bool
	alert                time.Duration // since when it has known the time
	backlog              []func()      // what happened while it was paused
}

func (w *world) startClient(list []*server) *client { return w.newClient(list, false) }

func (w *world) newClient(list []*server, regrouper bool) *client {
	c := &client{w: w, index: w.history.Run.Clients, rate: w.newRate(w.dice), started: w.now}
	c.owner = fmt.Sprint("client ", c.index)
	w.history.Run.Clients++
	config := protocol.Config{
		Prefix: w.prefix, MaxTTL: w.maxTTL, DriftFactor: w.driftFactor, StrictColdStart: w.strict,
		Regrouper: regrouper, Format1: w.format1, Random: newDice(w.Uint64(), w.Uint64()).Rand,
	}
	size := len(list)
	if regrouper {
		size = 0
	}
	for i, s := range list {
		config.Addrs = append(config.Addrs, fmt.Sprint("master ", s.index))
		c.links = append(c.links, &link{client: c, server: s, index: i, head: w.newHead(size), outbox: outbox.New(i, w.timeout)})
	}
	c.core = protocol.NewClient(config)
	c.channel = wire.WakeChannel(w.prefix, c.core.ID)
	w.running = append(w.running, c)
	return c
}

func (w *world) newHead(size int) wire.Head {
	id := ""
	if w.trusted {
		id = fmt.Sprintf("%016x", w.Uint64())
	}
	return wire.NewHead(w.prefix, size, id)
}

// startWorker starts a client whose callers work until the faults end.
func (w *world) startWorker() {
	if w.healing {
		return
	}
	list := w.list
	if w.climate == stormy && len(list) > 2 && w.chance(0.03) { // a mistake in its settings
		list = slices.Clone(list)
		list[0] = list[1]
	}
	c := w.startClient(list)
	for range w.callers {
		c.newCaller().rest()
	}
	if w.blinds && w.chance(0.5) {
		blind(w, pick(w.dice, c.links...))
	}
}

func (c *client) now() protocol.Now {
	wall := c.rate.local(c.w.now)
	t := epoch.Add(wall - c.slept)
	return protocol.Now{Lease: clock.Instant{Time: t, Wall: epoch.UnixNano() + int64(wall)}, Time: t}
}

// trueTime returns when the client's clock shows t, unless it sleeps between then and now.
func (c *client) trueTime(t time.Time) time.Duration { return c.rate.actual(t.Sub(epoch) + c.slept) }

func (c *client) after(d time.Duration, do func()) {
	c.w.events.push(event{at: c.w.now + d, client: c, do: do})
}

// handle tells the core the time and one event, and carries out all that follows.
func (c *client) handle(event func()) {
	if c.dead {
		return
	}
	if c.paused {
		c.backlog = append(c.backlog, event)
		return
	}
	now := c.now()
	c.core.At(now)
	event()
	for again := true; again; again = c.hasOutput() {
		for c.hasOutput() {
			c.carryOut(now.Time)
		}
		for _, l := range c.links {
			l.pump()
		}
	}
	c.setTimer()
}

func (c *client) hasOutput() bool {
	o := &c.core.Out
	return len(o.Ended)+len(o.Sends)+len(o.Finished)+len(o.Abandoned)+len(o.Notes) > 0 || o.Listen
}

func (c *client) carryOut(now time.Time) {
	c.out, c.core.Out = c.core.Out, c.out
	for _, l := range c.out.Ended {
		l.Holder.End(l.Cause)
	}
	for _, send := range c.out.Sends {
		c.w.mayAmbush(c, send.Request.Kind)
		for i, l := range c.links {
			if send.To.Has(i) {
				l.outbox.Stance = c.core.Stance()
				c.core.Answer(i, l.outbox.Push(now, send.Request, nil))
			}
		}
	}
	for _, caller := range c.out.Finished {
		caller.Wake()
	}
	for _, l := range c.out.Abandoned {
		l.Holder.(*holder).settle()
	}
	if c.out.Listen {
		c.after(4*c.w.latency, c.subscribe)
	}
	c.out.Reset()
}

func (c *client) subscribe() {
	c.listening = true
	for i := range c.links {
		c.core.Subscribed(i)
	}
}

func (c *client) setTimer() {
	due, other := c.core.Due()
	if due.IsZero() || !other.IsZero() && other.Before(due) {
		due = other
	}
	if due.IsZero() {
		return
	}
	at := max(c.trueTime(due), c.w.now) + 2 // rounding must not make it early
	if c.timerAt != 0 && c.timerAt <= at {
		return
	}
	c.timerAt = at
	c.after(at-c.w.now, func() {
		if c.timerAt == at {
			c.timerAt = 0
			c.core.Tick()
		}
	})
}

// resume ends a pause. What is due then happens in any order.
func (c *client) resume() {
	backlog := c.backlog
	c.paused, c.alert, c.backlog = false, max(c.alert, c.w.now), nil
	c.core.At(c.now())
	if !c.dead {
		c.eachHolder(c.w.observeResume)
	}
	c.w.Shuffle(len(backlog), func(i, j int) { backlog[i], backlog[j] = backlog[j], backlog[i] })
	for _, event := range backlog {
		c.handle(event)
	}
}

// kill ends the process. What it has sent travels on.
func (c *client) kill() {
	if c.dead {
		return
	}
	c.settleLeases()
	for _, caller := range c.callers {
		caller.retire()
	}
	c.dead = true
	c.w.running = slices.DeleteFunc(c.w.running, func(other *client) bool { return other == c })
}

// settleLeases records the leases that the client will never release.
func (c *client) settleLeases() {
	c.core.At(c.now())
	c.eachHolder((*holder).settle)
}

// A wake is a [protocol.Caller].
type wake func()

func (w wake) Wake() { w() }

// status gives then the masters that do not vote.
func (c *client) status(then func(out []string)) {
	var s *protocol.Status
	s = c.core.Status(wake(func() {
		var out []string
		for _, m := range s.Masters {
			if m.SitsOut || m.Err != nil {
				out = append(out, fmt.Sprintf("%+v", m))
			}
		}
		then(out)
	}))
}
