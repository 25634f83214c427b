package check

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/quorum"
)

const never = time.Duration(math.MaxInt64)

// needs knows when the faults of a history took away what a guarantee needs.
// Every excuse of every check comes from here.
type needs struct {
	run    history.Run
	steps  []history.Fault
	drifts []history.Fault // those beyond the allowance
	losses []history.Fault
	blanks []history.Fault // the losses after which a majority may know of no grant
	fresh  []history.Span  // while some client had never been granted anything
}

func newNeeds(h *history.History) needs {
	n := needs{run: h.Run, fresh: freshClients(h)}
	faults := slices.Clone(h.Faults)
	history.SortBy(faults, func(f history.Fault) time.Duration { return f.Start })
	blank := make(map[int]bool)
	for _, f := range faults {
		switch {
		case !f.Fired():
		case f.Kind == history.ClockStep:
			n.steps = append(n.steps, f)
		case f.Kind.Lasting() && math.Abs(f.Rate-1) > h.Run.DriftFactor:
			n.drifts = append(n.drifts, f)
		case f.Kind.LosesState():
			n.losses = append(n.losses, f)
			for _, m := range slices.Concat(f.Masters, f.Unaware) {
				blank[m] = true
			}
			for _, m := range f.Remember {
				delete(blank, m)
			}
			if len(blank) >= quorum.Majority(h.Run.Masters) {
				n.blanks = append(n.blanks, f)
			}
		}
	}
	return n
}

// freshClients returns the time from each client's start to its first grant.
func freshClients(h *history.History) []history.Span {
	grants := make(map[int][]history.Acquire)
	for _, a := range h.Granted() {
		grants[a.Client] = append(grants[a.Client], a)
	}
	var spans []history.Span
	for _, start := range h.Starts {
		span := history.Span{Start: start.At, End: never}
		own := grants[start.Client]
		if i := firstAfter(own, start.At); i < len(own) {
			span.End = own[i].Return
		}
		spans = append(spans, span)
	}
	return spans
}

// firstAfter returns the index of the first grant that returned at t or later.
func firstAfter(grants []history.Acquire, t time.Duration) int {
	i, _ := slices.BinarySearchFunc(grants, t, func(a history.Acquire, t time.Duration) int { return cmp.Compare(a.Return, t) })
	return i
}

// overlap returns why leases may be valid together during span, or "".
func (n needs) overlap(span history.Span, leases ...history.Acquire) string {
	for _, f := range n.drifts {
		for i, lease := range leases {
			// A client's clock decides only how long its own leases last, so
			// it explains no lease that was asked for after the others began.
			mayFollow := func(other history.Acquire) bool { return lease.Call <= other.Return }
			others := slices.Concat(leases[:i], leases[i+1:])
			if slices.Contains(f.Clients, lease.Client) && slices.ContainsFunc(others, mayFollow) {
				return "a holder's clock drifts beyond the allowance"
			}
		}
	}
	if n.keysLostEarly(span.End) == "" {
		return ""
	}
	return n.keysLostEarly(span.Start)
}

// keysLostEarly returns why a voting master may, at t, lack the key of a valid
// lease. A lease rests on votes at most one max TTL old, so an older fault
// explains nothing.
func (n needs) keysLostEarly(t time.Duration) string {
	recent := func(f history.Fault) bool { return f.Start <= t && t <= f.End+n.run.MaxTTL }
	if slices.ContainsFunc(n.steps, recent) {
		return "a master's clock had just stepped"
	}
	for _, loss := range n.blanks {
		heardNothing := func(client history.Span) bool { return client.Start <= t && loss.Start <= client.End }
		if recent(loss) && slices.ContainsFunc(n.fresh, heardNothing) {
			return "cold start: a majority had lost its state, and a new client had seen no grant"
		}
	}
	return ""
}

// disorder returns why a token returned at t may be out of order, or "".
// Order survives any clock, and survives lost state, but not both.
func (n needs) disorder(t time.Duration) string {
	begun := func(faults []history.Fault) bool { return len(faults) > 0 && faults[0].Start <= t }
	if begun(n.losses) && (begun(n.steps) || begun(n.drifts)) {
		return "masters had lost their state, and a clock had stepped or drifted beyond the allowance"
	}
	return ""
}

// revival returns why a detached lease that had ended may still be adopted at t, or "".
func (n needs) revival(detached history.Acquire, t time.Duration) string {
	if len(n.steps) > 0 && n.steps[0].Start <= t {
		return "a master's clock had stepped"
	}
	return cmp.Or(n.keysLostEarly(detached.Until), n.keysLostEarly(t))
}

// expiryDelay returns how long clock steps can keep a key past its TTL: it may
// be set on a clock that is ahead, and wait on one that is behind.
func (n needs) expiryDelay() time.Duration {
	var longest time.Duration
	for _, f := range n.steps {
		longest = max(longest, f.Step.Abs())
	}
	return 2 * longest
}
