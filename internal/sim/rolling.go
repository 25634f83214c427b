package sim

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/protocol"
)

const (
	// maxGap is the longest time between grants of a name that one caller keeps taking.
	maxGap = 250 * time.Millisecond
	// A master has to vote again within maxCatchUp of its return.
	maxCatchUp = time.Second
	// minRest comes between that and the next restart, so that each client has probed it.
	minRest = 150 * time.Millisecond
)

// planRolling restarts the masters in turn, as an orchestrator does, while a pulse is taken.
func (w *world) planRolling() {
	if w.climate == rolling {
		w.until(func() bool { return w.grants > 0 && !slices.ContainsFunc(w.list, w.sitsOut) || w.healing }, func() {
			w.startClient(w.list).newCaller().pulse(w.now)
			w.roll(w.IntN(w.masters))
		})
	}
}

func (w *world) sitsOut(s *server) bool { return s.down || w.vote(s.at().Fork(), "any") == 0 }

func (w *world) roll(i int) {
	w.after(w.between(minRest, 2*minRest), func() {
		if w.healing {
			return
		}
		s := w.list[i%w.masters]
		pick(w.dice, w.rolls...)(w, &link{server: s})
		s.old = s.at().Snapshot()
		w.until(func() bool { return !s.down }, func() {
			deadline := w.now + maxCatchUp
			w.until(func() bool { return !w.sitsOut(s) || w.now > deadline }, func() {
				if w.sitsOut(s) {
					w.violate("", "master %d has not caught up %v after its restart", s.index, maxCatchUp)
				}
				w.reach(rolled)
				w.roll(i + 1)
			})
		})
	})
}

// pulse takes a name of its own again and again.
func (k *caller) pulse(last time.Duration) {
	w := k.w
	if w.healing {
		k.retire()
		return
	}
	k.after(w.spread(w.latency, 20*w.latency), func() {
		r := protocol.Request{Names: []string{"pulse"}, TTL: w.maxTTL, Wait: true, RetryInterval: protocol.QueuePoll}
		k.acquire(r, 0, func(h *holder) {
			granted := w.now
			if granted-last > maxGap {
				w.violate("pulse", "no grant for %v in a rolling restart", granted-last)
			}
			h.release(func() { k.pulse(granted) })
		}, func(error) { k.pulse(last) })
	})
}
