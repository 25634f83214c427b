// Package sim runs the shipped protocol core, outboxes and Lua on a simulated
// network, with simulated clocks and masters, and has the history checked. A run
// is one goroutine, and its seed decides everything. See docs/simulator.md.
package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
)

const (
	// The faults end early once a run has done this much, so that each seed is quick.
	maxCalls, maxGrants = 8000, 6000
	// No run that comes to an end has so many.
	maxEvents = 2_000_000
)

// epoch is the wall clocks' reading at the start. Tokens are of their real size.
var epoch = time.Unix(1_800_000_000, 0)

// A world is one run.
type world struct {
	plan
	dice
	vm    *master.VM
	trace io.Writer                                                // may be nil
	tap   func(f *flight, before *master.Master, result wire.Call) // sees each call that has run; may be nil

	now    time.Duration // the true time
	events events
	over   bool

	servers []*server
	list    []*server // what a new client is given
	running []*client
	network network
	storm   storm
	change  change
	healing bool
	busy    int // callers that have not retired

	history          history.History
	watch            watch
	calls, callLimit int
	holders          int
	grants           int
}

func seededWorld(vm *master.VM, seed uint64) *world {
	d := newDice(seed, 0)
	w := newWorld(vm, newPlan(d), d)
	w.history.Run.Seed = seed
	return w
}

func newWorld(vm *master.VM, p plan, d dice) *world {
	w := &world{plan: p, dice: d, vm: vm, watch: newWatch(), callLimit: maxCalls}
	w.network.weather = w.weather
	w.history.Run = history.Run{Masters: w.masters, MaxTTL: w.maxTTL, DriftFactor: w.driftFactor}
	for i := range max(w.masters, w.regroup) {
		w.servers = append(w.servers, w.newServer(i))
	}
	w.list = w.servers[:w.masters]
	return w
}

func (w *world) after(d time.Duration, do func()) { w.events.push(event{at: w.now + d, do: do}) }

// until goes on with then once done, which it polls, is true.
func (w *world) until(done func() bool, then func()) {
	if done() {
		then()
	} else {
		w.after(10*w.latency, func() { w.until(done, then) })
	}
}

func (w *world) run() {
	defer func() {
		if cause := recover(); cause != nil {
			w.violate("", "panic: %v\n%s", cause, debug.Stack())
		}
		w.history.Run.End = w.now
	}()
	for range w.clients {
		w.after(w.between(0, 10*w.latency), w.startWorker)
	}
	w.planFault()
	w.planRegroup()
	w.planUpgrade()
	w.planRolling()
	w.until(func() bool { return w.now >= w.length || w.calls >= w.callLimit || w.grants >= maxGrants }, w.heal)

	for !w.over {
		e := w.events.pop()
		if w.now = e.at; e.client != nil {
			e.client.handle(e.do)
		} else {
			e.do()
		}
		if w.events.pushed > maxEvents {
			w.violate("", "the run does not come to an end")
			return
		}
	}
}

// heal ends the faults, lets the callers finish, and then demands progress.
func (w *world) heal() {
	w.healing = true
	w.endFaults()
	w.until(func() bool { return w.now > w.network.lastArrival }, func() {
		w.finishRegroup(func() {
			w.history.Run.Healed = w.now
			w.demandProgress()
		})
	})
}

// demandProgress has a client ask for every name that was ever asked for.
func (w *world) demandProgress() {
	limit := check.ProgressLimit(&w.history)
	deadline := w.now + 3*limit
	c := w.startClient(w.list)
	for _, r := range w.watch.wanted {
		c.newCaller().last(r, 2*limit)
	}
	w.until(func() bool { return w.busy == 0 || w.now > deadline }, func() {
		if w.busy > 0 {
			w.violate("", "%d callers still wait, %v after the faults ended", w.busy, 3*limit)
		}
		w.demandVoters(c, deadline)
	})
}

// demandVoters ends the run once every master votes.
func (w *world) demandVoters(c *client, deadline time.Duration) {
	c.after(4*w.latency, func() {
		c.status(func(out []string) {
			if len(out) > 0 && w.now <= deadline {
				c.after(w.maxTTL/2, func() { w.demandVoters(c, deadline) })
				return
			}
			if len(out) > 0 {
				w.violate("", "these masters never came to vote again: %s", fmt.Sprint(out))
			}
			w.checkTidy()
			for _, c := range w.running {
				c.settleLeases()
			}
			w.over = true
		})
	})
}
