package sim

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
)

// A Campaign is the runs of some seeds.
type Campaign struct {
	First, Last uint64
	Workers     int
	// NoCrowds leaves out the runs with a crowd, which bring many grants and few races.
	NoCrowds bool
	// Climate, if set, leaves out the runs of other kinds.
	Climate string
	// Trace takes a line for each call that a master runs. It may be nil, and suits one worker.
	Trace io.Writer
	// After is called after each run, one at a time, with the totals so far and
	// the run's report if it had a violation. It returns whether to go on.
	After func(sum Totals, report string) bool
}

// Totals are sums over runs. They do not depend on the order of those.
type Totals struct {
	Seeds, Grants, Faults, Violations int
	Digest                            uint64
	Reached                           map[string]int // how often each rare branch was
}

func (t Totals) String() string {
	return fmt.Sprintf("grants=%d faults=%d violations=%d digest=%016x", t.Grants, t.Faults, t.Violations, t.Digest)
}

// Unreached returns the rare branches that no run took.
func (t Totals) Unreached() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Reached)), func(b string) bool { return t.Reached[b] > 0 })
}

// Run runs every seed. Its error means that the script does not compile.
func (c Campaign) Run() (Totals, error) {
	sum := Totals{Reached: map[string]int{}}
	for _, b := range allBranches() {
		sum.Reached[string(b)] = 0
	}
	var (
		taken   atomic.Uint64
		stopped atomic.Bool
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	for range c.Workers {
		vm, err := master.NewVM(wire.Script)
		if err != nil {
			return sum, err // at the first, so none is running
		}
		workers.Go(func() {
			for n := taken.Add(1) - 1; n <= c.Last-c.First && !stopped.Load(); n = taken.Add(1) - 1 {
				w := seededWorld(vm, c.First+n)
				if w.trace = c.Trace; w.crowd && c.NoCrowds || c.Climate != "" && c.Climate != string(w.climate) {
					continue
				}
				w.run()
				w.judge()
				mu.Lock()
				if report := sum.add(w); !c.After(sum, report) {
					stopped.Store(true)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return sum, nil
}

func (t *Totals) add(w *world) (report string) {
	t.Seeds++
	t.Grants += w.grants
	t.Faults += len(w.history.Faults)
	t.Violations += len(w.watch.violations)
	t.Digest += w.digest()
	for b, n := range w.watch.reached {
		t.Reached[string(b)] += n
	}
	if len(w.watch.violations) == 0 {
		return ""
	}
	return w.report()
}
