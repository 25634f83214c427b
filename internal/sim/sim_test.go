package sim

import (
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
)

// These tests are of the simulator. `make simulate` is the test of the lock,
// and runs without the race detector, which would make it ten times slower.

func newVM(t *testing.T) *master.VM {
	t.Helper()
	vm, err := master.NewVM(wire.Script)
	if err != nil {
		t.Fatal(err)
	}
	return vm
}

func TestSeedsGiveTheSameTotalsWithAnyNumberOfWorkers(t *testing.T) {
	run := func(workers int) Totals {
		sum, err := Campaign{First: 3, Last: 5, Workers: workers, After: func(_ Totals, report string) bool {
			if report != "" {
				t.Error(report)
			}
			return true
		}}.Run()
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	one, three := run(1), run(3)
	if one.String() != three.String() || one.Seeds != 3 || one.Grants == 0 {
		t.Errorf("one worker got %v, and three got %v", one, three)
	}
}

func TestMasterThatForgetsUnnoticedIsReported(t *testing.T) {
	w := seededWorld(newVM(t), 1)
	w.climate, w.faults, w.regroup, w.crowd, w.strict = stormy, nil, 0, false, true
	w.names, w.jobs, w.length = 1, []job{lockJob}, 3*w.maxTTL
	w.until(func() bool { return w.grants >= 5 && w.holderOf("lock-0") != nil }, func() {
		for _, s := range w.servers {
			s.Delete(w.prefix + "lock-0")
		}
		w.eachHolder(w.tryRival)
	})
	w.run()
	w.judge()
	if len(w.watch.violations) == 0 {
		t.Fatal("no violation")
	}
	for _, want := range []string{"two leases were valid at once", `history of "lock-0"`, "make simulate SEEDS=1 "} {
		if report := w.report(); !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestMajorityThatStaysDownIsReported(t *testing.T) {
	w := seededWorld(newVM(t), 1)
	w.climate, w.faults, w.regroup, w.crowd, w.length = stormy, nil, 0, false, w.maxTTL
	w.after(w.maxTTL/2, func() {
		for _, s := range w.servers {
			s.down = true
			w.harm(history.Fault{Kind: history.Kill, Masters: []int{s.index}}, 0, func() {})
		}
	})
	w.run()
	if len(w.watch.violations) == 0 || !strings.Contains(w.report(), "no grant after the faults ended") {
		t.Errorf("got %+v", w.watch.violations)
	}
}
