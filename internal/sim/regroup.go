package sim

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// A change is an operator's work to give the group another list of masters.
type change struct {
	begun, running bool
	misfit         bool          // the operator was told to give the new list as the old one too
	opening        time.Duration // from when a master may be in the new group, or 0
	wiped          *server       // the one that has lost its state since then
}

func (w *world) planRegroup() {
	if w.regroup > 0 {
		w.after(w.between(w.maxTTL, w.length/2), w.keepRegrouping)
	}
}

func (w *world) keepRegrouping() {
	if w.healing {
		return
	}
	w.runRegroup(func(err error) {
		if err != nil {
			w.after(w.spread(w.latency, w.maxTTL), w.keepRegrouping)
		}
	})
}

// mayLoseState keeps clients of the old list from finding a majority of blank
// masters beside the new group, and starting a second. No guarantee covers that.
func (w *world) mayLoseState(s *server) bool {
	if w.change.opening == 0 || w.now < w.change.opening {
		return true
	}
	if w.change.wiped == nil && min(w.masters, w.regroup) > 1 {
		w.change.wiped = s
	}
	return w.change.wiped == s
}

// runRegroup does what the command does, as a process of its own.
func (w *world) runRegroup(then func(error)) {
	w.change.begun, w.change.running = true, true
	next := w.servers[:w.regroup]
	old := w.servers[:w.masters]
	if w.change.misfit {
		old = next
	}
	c := w.newClient(slices.Concat(next, old), true)
	r := &protocol.Regroup{OldSize: len(old), NewSize: w.regroup, NewMaxTTL: w.maxTTL}
	end := func(err error) {
		w.change.running = false
		if c.kill(); errors.Is(err, protocol.ErrConfig) && !w.change.misfit {
			w.change.misfit = true
			w.runRegroup(then)
		} else {
			then(err)
		}
	}
	step := func(start func(*protocol.Client, protocol.Caller) protocol.Operation, next func()) {
		(&caller{client: c}).await(0, func(caller protocol.Caller) protocol.Operation { return start(c.core, caller) }, func(err error, _ bool) {
			if err != nil {
				end(err)
			} else {
				next()
			}
		})
	}
	c.after(0, func() {
		step(r.Plan, func() {
			step(r.Seal, func() {
				if len(w.list) != len(next) { // clients of both lists run from now on
					w.list = next
					w.startWorker()
					w.startWorker()
				}
				if w.change.opening == 0 {
					w.change.opening = w.now + r.Wait/2
				}
				step(r.Open, func() {
					w.reach(regrouped)
					end(nil)
				})
			})
		})
	})
}

// finishRegroup runs it again if it was interrupted, or if a late seal has undone it.
func (w *world) finishRegroup(then func()) {
	if !w.change.begun {
		then()
		return
	}
	w.until(func() bool { return !w.change.running }, func() {
		for _, c := range slices.Clone(w.running) {
			if len(c.links) != w.regroup {
				c.kill()
			}
		}
		closed := func(s *server) bool { return s.at().Field(wire.StateKey(w.prefix), "size") != strconv.Itoa(w.regroup) }
		if !slices.ContainsFunc(w.servers[:w.regroup], closed) && len(w.list) == w.regroup {
			then()
			return
		}
		w.runRegroup(func(err error) {
			if err != nil {
				w.violate("", "a regroup failed after the faults had ended: %v", err)
			}
			then()
		})
	})
}
