package sim

import (
	"github.com/redfence/redfence/internal/protocol"
)

// What operators do, each time with a new process that may die at any step.

// command runs one operation, and then gives then its error.
func (w *world) command(start func(*protocol.Client, protocol.Caller) protocol.Operation, then func(error)) {
	c := w.startClient(w.list)
	end := func(err error) {
		if !c.dead {
			c.kill()
			then(err)
		}
	}
	c.after(0, func() {
		(&caller{client: c}).await(0, func(caller protocol.Caller) protocol.Operation { return start(c.core, caller) }, func(err error, _ bool) { end(err) })
	})
	if w.climate != calm && w.chance(0.3) {
		w.after(w.spread(w.latency, 30*w.latency), func() { end(errTimeout) })
	}
}

func (w *world) planUpgrade() {
	if w.upgrades {
		w.after(w.between(0, w.length/3), w.upgrade)
	}
}

func (w *world) upgrade() {
	w.command(func(c *protocol.Client, caller protocol.Caller) protocol.Operation { return c.Upgrade(caller) }, func(err error) {
		if err != nil && !w.healing {
			w.after(w.spread(w.latency, w.maxTTL), w.upgrade)
		}
	})
}

// look is a status command. It may finish a rejoin.
func look(w *world, _ *link) {
	w.command(func(c *protocol.Client, caller protocol.Caller) protocol.Operation { return c.Status(caller) }, func(error) {})
}

func forceAdmit(w *world, _ *link) {
	var s *protocol.Status
	w.command(func(c *protocol.Client, caller protocol.Caller) protocol.Operation {
		s = c.Start(true, caller)
		return s
	}, func(error) {
		if s != nil && s.Forced {
			w.reach(forced)
		}
	})
}

func breakLock(w *world, _ *link) {
	var b *protocol.Break
	w.command(func(c *protocol.Client, caller protocol.Caller) protocol.Operation {
		b = c.Break(w.anyName(), 0, caller)
		return b
	}, func(error) {
		if b != nil && b.Broken != nil {
			w.reach(brokenLock)
		}
	})
}
