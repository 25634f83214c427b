package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/history"
)

// ProgressLimit returns how soon after healing every name must be granted. It
// allows one max TTL each for masters that sit out, for a key whose release
// was lost and for a holder at work, and one more with three seconds for dead
// waiters, new connections and retries.
func ProgressLimit(h *history.History) time.Duration {
	return 4*h.Run.MaxTTL + 3*time.Second + newNeeds(h).expiryDelay()
}

// Progress checks that every name is granted soon after the last fault was
// healed. Lateness is the lock's doing only if clients kept asking and the
// machine kept running; otherwise the check is inconclusive.
func Progress(h *history.History) Result {
	limit := ProgressLimit(h)
	window := history.Span{Start: h.Run.Healed, End: h.Run.Healed + limit}
	r := Result{Name: "progress"}
	var slowest time.Duration
	var late []demand
	for name, acquires := range groups(waits(h), func(a named) string { return a.name }) {
		d := measure(name, acquires, window)
		if d.granted > window.End {
			late = append(late, d)
		} else {
			slowest = max(slowest, d.granted-window.Start)
		}
	}
	if len(late) == 0 {
		r.Summary = fmt.Sprintf("every name granted within %v of healing (limit %v)", slowest.Round(time.Millisecond), limit.Round(time.Millisecond))
		return r
	}

	r.Summary = fmt.Sprintf("%d names not granted within %v of healing", len(late), limit.Round(time.Millisecond))
	var stalled time.Duration
	for _, stall := range h.Stalls {
		stalled += stall.Within(window)
	}
	switch {
	case h.Run.End < window.End:
		r.doubt("the run ended before that")
	case slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Fired() && f.Error != "" }):
		r.doubt("a fault may not have been healed")
	case stalled > limit/10:
		r.doubt("the machine stalled for %v of that time", stalled.Round(time.Millisecond))
	default:
		for _, d := range late {
			if d.asked < limit/2 {
				r.doubt("%q was hardly asked for", d.name)
				continue
			}
			r.add(Finding{
				What:    fmt.Sprintf("%q: no grant between %s and %s", d.name, history.Seconds(window.Start), history.Seconds(window.End)),
				At:      window.End,
				Records: d.failures[max(0, len(d.failures)-3):],
			})
		}
	}
	return r
}

// named is an acquire, seen from one of its names.
type named struct {
	name string
	wait history.Span
	*history.Acquire
}

func waits(h *history.History) []named {
	lastStart := make(map[int]time.Duration)
	for _, start := range h.Starts {
		lastStart[start.Client] = max(lastStart[start.Client], start.At)
	}
	var all []named
	for i := range h.Acquires {
		a := &h.Acquires[i]
		wait := history.Span{Start: a.Call, End: a.Return}
		if a.Outcome == history.Unknown && a.Call >= lastStart[a.Client] {
			wait.End = h.Run.End // its client was not killed, so the call hung
		}
		for _, name := range a.Names {
			all = append(all, named{name, wait, a})
		}
	}
	return all
}

// A demand is what became of one name after healing.
type demand struct {
	name     string
	granted  time.Duration // the first grant
	asked    time.Duration // how much of the window some client was waiting for it
	failures []fmt.Stringer
}

func measure(name string, acquires []named, window history.Span) demand {
	d := demand{name: name, granted: never}
	history.SortBy(acquires, func(a named) time.Duration { return a.Call })
	rest := window
	for _, a := range acquires {
		switch {
		case a.wait.End < window.Start:
			continue
		case a.Outcome == history.OK && a.Until > a.Return:
			d.granted = min(d.granted, a.Return)
		case a.Call < window.End:
			d.failures = append(d.failures, *a.Acquire)
		}
		d.asked += a.wait.Within(rest)
		rest.Start = max(rest.Start, a.wait.End)
	}
	return d
}
