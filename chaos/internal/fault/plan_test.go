package fault_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/redfence/redfence/chaos/internal/fault"
	"github.com/redfence/redfence/internal/history"
)

func config(seed uint64, kinds []history.FaultKind) fault.Config {
	return fault.Config{
		Seed: seed, Kinds: kinds, Workloads: []string{"a", "b"}, Masters: 1 + int(seed%15), Clients: 2 + int(seed%7),
		Duration: 60 * time.Second, MaxTTL: time.Second,
	}
}

func TestSeedDecidesThePlan(t *testing.T) {
	c := config(4, history.FaultKinds())
	first := fault.Draw(c)
	if !reflect.DeepEqual(first, fault.Draw(c)) {
		t.Error("one seed gave two plans")
	}
	if c.Seed++; reflect.DeepEqual(first, fault.Draw(c)) {
		t.Error("two seeds gave one plan")
	}
}

func TestARollWipesEveryMasterInTurnWithinAMaxTTL(t *testing.T) {
	c := config(4, history.FaultKinds())
	var wiped []int
	steps := fault.Draw(c).Opening
	for _, step := range steps {
		wiped = append(wiped, step.Masters...)
	}
	if slices.Sort(wiped); !slices.Equal(wiped, []int{0, 1, 2, 3, 4}) || len(steps) != 5 || steps[4].End-steps[0].Start > c.MaxTTL {
		t.Errorf("got %v", steps)
	}
}

func TestAShortRunLeavesNoKindOut(t *testing.T) {
	c := config(4, []history.FaultKind{history.Kill, history.PauseMaster, history.MajorityDown})
	c.Duration = time.Second
	var drawn []history.FaultKind
	for _, step := range slices.Concat(fault.Draw(c).Tracks...) {
		drawn = append(drawn, step.Kind)
	}
	if slices.Sort(drawn); !slices.Equal(drawn, slices.Sorted(slices.Values(c.Kinds))) {
		t.Errorf("drew %v from %v", drawn, c.Kinds)
	}
}

func TestPlanHasEveryChosenKindInTimeAndNoOther(t *testing.T) {
	for seed := range uint64(300) {
		c := config(seed, fault.Family(seed))
		if slices.ContainsFunc(c.Kinds, history.FaultKind.LosesState) == slices.ContainsFunc(c.Kinds, history.FaultKind.BreaksClocks) {
			t.Fatalf("seed %d must either lose state or break clocks: %v", seed, c.Kinds)
		}
		plan := fault.Draw(c)
		var drawn []history.FaultKind
		for _, drift := range plan.Drifts {
			drawn = append(drawn, drift.Kind)
		}
		for _, steps := range plan.Tracks {
			var free time.Duration
			for _, step := range steps {
				if step.Start < free || step.End > c.Duration {
					t.Fatalf("seed %d: %v is out of place", seed, step.Fault)
				}
				drawn, free = append(drawn, step.Kind), step.End
			}
		}
		slices.Sort(drawn)
		if drawn = slices.Compact(drawn); !slices.Equal(drawn, slices.Sorted(slices.Values(c.Kinds))) {
			t.Fatalf("seed %d drew %v from %v", seed, drawn, c.Kinds)
		}
	}
}
