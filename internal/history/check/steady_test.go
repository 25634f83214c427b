package check_test

import (
	"slices"
	"testing"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

func TestSteady(t *testing.T) {
	probe := func(a history.Acquire) history.Acquire {
		a.Workload = history.Probe
		return a
	}
	prompt, slow := probe(lease(1, 10_000, 10_010, 10_011, 1)), probe(lease(0, 10_400, 11_300, 11_301, 2))
	roll := faults{fault(history.RollingRestart, 10_000, 10_050, 0), fault(history.RollingRestart, 10_300, 10_350, 1)}
	with := func(a history.Acquire, more ...history.Fault) history.History {
		return history.History{Acquires: acquires{prompt, a}, Faults: slices.Concat(roll, more)}
	}
	stalled := func(stalls ...history.Span) history.History {
		h := with(slow)
		h.Stalls = stalls
		return h
	}
	hung := with(probe(history.Acquire{Names: []string{"a"}, Call: 10_400 * ms, Return: 10_400 * ms, Outcome: history.Unknown}))
	hung.Run = run
	hung.Run.End = 20_000 * ms
	expect(t, check.Steady, map[string]example{
		"prompt":                   {held, with(prompt)},
		"slow":                     {violated, with(slow)},
		"refused at once":          {violated, with(probe(refusal(10_400, 10_401)))},
		"hung":                     {violated, hung},
		"a contended name":         {held, with(lease(0, 10_400, 11_300, 11_301, 2))},
		"slow long after":          {held, with(probe(lease(0, 15_000, 16_000, 16_001, 2)))},
		"another fault came":       {held, with(slow, fault(history.Kill, 10_600, 10_700, 2))},
		"another came too late":    {violated, with(slow, fault(history.Kill, 11_000, 11_100, 2))},
		"another had long ended":   {violated, with(slow, fault(history.Kill, 1000, 2000, 2))},
		"another had just ended":   {doubtful, with(slow, fault(history.Kill, 9000, 9100, 2))},
		"its own clock is far off": {held, with(slow, drift(0, 0.5))},
		"another's clock is":       {violated, with(slow, drift(2, 0.5))},
		"the machine stalled":      {doubtful, stalled(span(10_100, 10_250))},
		"it stalled for a moment":  {violated, stalled(span(10_100, 10_180), span(10_110, 10_190))},
		"it stalled long before":   {violated, stalled(span(5000, 8000))},
		"it stalled when too late": {violated, stalled(span(11_000, 11_300))},
	})
}
