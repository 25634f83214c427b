package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

// judge has the history checked for what its climate promises.
func (w *world) judge() {
	h := &w.history
	order := check.TokenOrder(h)
	order.Violations = slices.DeleteFunc(order.Violations, func(f check.Finding) bool { return !w.promisesOrder(f.At) })
	results := []check.Result{order, check.Progress(h)}
	if w.promisesOneHolder() {
		withRivals := *h
		withRivals.Acquires = append(h.Acquires, w.watch.rivals...) //nolint:gocritic // h stays as it is
		results = append(results, check.OneHolder(&withRivals), check.Semaphore(h))
	}
	if w.promisesOneHolder() && !w.skewed && w.watch.reached[adopted] > 0 && w.promisesOrder(w.now) {
		results = append(results, check.HandOver(h))
	}
	for _, r := range results {
		for _, f := range r.Violations {
			v := violation{what: r.Name + ": " + f.What, at: f.At, records: f.Records}
			if len(f.Records) > 0 {
				v.name = f.Records[0].(history.Acquire).Names[0]
			}
			w.watch.violations = append(w.watch.violations, v)
		}
	}
	if w.climate == calm {
		w.checkTurns()
	}
	history.SortBy(w.watch.violations, func(v violation) time.Duration { return v.at })
}

func (w *world) promisesOneHolder() bool { return w.climate != lawless && !w.forces }

// promisesOrder is false once a floor may have come from a clock that was behind the tokens.
func (w *world) promisesOrder(at time.Duration) bool {
	return !w.storm.lostState || w.watch.clockBehind == 0 || at < w.watch.clockBehind
}

// maxPassed is how often a waiter may see a name go to a much later caller.
// The queue is advice, and a client lists only the first two of its own waiters.
const maxPassed = 3

// checkTurns wants the waiters for a single name served in their order.
func (w *world) checkTurns() {
	locks, grants := w.history.Grants()
	for _, lock := range locks {
		for i, waiter := range grants[lock] {
			// Before the first grant a waiter backs off, outside the queue.
			if waiter.Workload != waiting || len(waiter.Names) > 1 || waiter.Permits > 0 || waiter.Call < w.watch.firstGrant+10*w.latency {
				continue
			}
			passed := 0
			for _, other := range slices.Backward(grants[lock][:i]) {
				if other.Return < waiter.Call {
					break
				}
				if other.Call > waiter.Call+20*w.latency && other.Excludes(waiter) && other.Adopts == "" {
					passed++
				}
			}
			if passed > maxPassed {
				w.watch.violations = append(w.watch.violations, violation{
					name: lock.Name, what: "a waiter was passed by later callers again and again", at: waiter.Return, records: []fmt.Stringer{waiter},
				})
			}
		}
	}
}
