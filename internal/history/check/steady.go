package check

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/redfence/redfence/internal/history"
)

// SteadyLimit returns how long a free name may take in a rolling restart. A lock
// whose masters sit out stops for twice as long.
func SteadyLimit(maxTTL time.Duration) time.Duration { return maxTTL / 2 }

// Steady checks that every probe is granted promptly during a rolling restart
// while nothing else is wrong. If the machine stalled, a master may have had no
// time to catch up before the next one went, and the check is inconclusive.
func Steady(h *history.History) Result {
	r := Result{Name: "rolling restart"}
	ttl, limit, recovery := h.Run.MaxTTL, SteadyLimit(h.Run.MaxTTL), ProgressLimit(h)
	var restarts, troubles []history.Span
	drifts := make(map[int]bool)
	for _, f := range h.Faults {
		switch {
		case !f.Fired() || f.Kind == history.Drift:
		case f.Kind == history.FarDrift:
			for _, client := range f.Clients {
				drifts[client] = true
			}
		case f.Kind == history.RollingRestart && f.Error == "":
			restarts = append(restarts, history.Span{Start: f.Start, End: f.End + limit})
		default:
			troubles = append(troubles, history.Span{Start: f.Start - limit, End: f.End + recovery})
		}
	}

	rolling, troubled, stalls := merge(restarts), merge(troubles), merge(h.Stalls)
	var calls, unfair int
	var slowest time.Duration
	for _, a := range waits(h) {
		if a.Workload != history.Probe || drifts[a.Client] || !rolling.has(a.Call) || troubled.has(a.Call) {
			continue
		}
		calls++
		took := a.wait.End - a.wait.Start
		slowest = max(slowest, took)
		switch {
		case a.Outcome == history.OK && took <= limit:
		case stalls.within(history.Span{Start: a.Call - ttl - limit, End: a.Call + limit}) > ttl/10:
			unfair++ // a master that missed its chance that long ago may still sit out
		default:
			r.add(Finding{
				What:    fmt.Sprintf("%q was free, and was not granted within %v", a.name, limit),
				At:      a.Call,
				Records: []fmt.Stringer{*a.Acquire},
			})
		}
	}
	r.Summary = fmt.Sprintf("%d calls for a free name, the slowest %v (limit %v)", calls, slowest.Round(time.Millisecond), limit)
	if unfair > 0 {
		r.doubt("%d were late or failed while the machine stalled", unfair)
	}
	if calls == 0 {
		r.doubt("none came while nothing else was wrong")
	}
	return r
}

// claimsSteady is false below three masters, where one that is down stops any lock.
func claimsSteady(h *history.History) bool {
	return h.Run.Steady && h.Run.Masters >= 3 &&
		slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Kind == history.RollingRestart })
}

// times are spans that are in order, and apart.
type times []history.Span

func merge(spans []history.Span) (merged times) {
	spans = slices.Clone(spans)
	history.SortBy(spans, func(s history.Span) time.Duration { return s.Start })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func (ts times) has(t time.Duration) bool { return ts.within(history.Span{Start: t, End: t + 1}) > 0 }

// within returns how much of ts lies inside window.
func (ts times) within(window history.Span) (sum time.Duration) {
	for i := sort.Search(len(ts), func(i int) bool { return ts[i].End > window.Start }); i < len(ts) && ts[i].Start < window.End; i++ {
		sum += ts[i].Within(window)
	}
	return sum
}
