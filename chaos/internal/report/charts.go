package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

const (
	rowHeight = 16.0
	maxRows   = 40     // of locks
	maxMarks  = 20_000 // of one kind, or a browser would choke on a long run
	colours   = 8      // of clients
)

// timeline has a row for each kind of fault and for each contended lock. The
// busy workload has too many of those.
func timeline(h *history.History, results []check.Result, stale []history.Access) *chart {
	kinds := slices.DeleteFunc(history.FaultKinds(), func(kind history.FaultKind) bool {
		return !slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Kind == kind })
	})
	locks, leases := h.Grants()
	locks = slices.DeleteFunc(locks, func(lock history.Lock) bool {
		return leases[lock][0].Workload == history.Probe || leases[lock][0].Workload == workload.Busy
	})
	locks = locks[:min(len(locks), maxRows)]

	c := newChart(h, "Faults and leases", rowHeight*float64(len(kinds)+len(locks)+3))
	y := -rowHeight
	row := func(name string) {
		y += rowHeight
		c.name(y+rowHeight/2, name)
	}
	for _, kind := range kinds {
		row(string(kind))
		for _, f := range sample(h.Faults, maxMarks) {
			if f.Kind == kind {
				c.span(f.Span, y+2, rowHeight-4, 3, faultClass(kind), f.String())
			}
		}
	}
	y += rowHeight / 2
	for _, lock := range locks {
		if lock.Permit == history.NoPermit {
			row(lock.Name)
		} else {
			row(fmt.Sprintf("%s, permit %d", lock.Name, lock.Permit))
		}
		for _, lease := range sample(leases[lock], maxMarks/len(locks)) {
			c.span(lease.Valid(), y+2, rowHeight-4, 0.8, fmt.Sprint("c", lease.Client%colours), lease.String())
		}
	}
	for client := range min(h.Run.Clients, colours) {
		c.explain(fmt.Sprint("c", client), fmt.Sprint("client ", client))
	}

	y += rowHeight / 2
	mark := func(at time.Duration, class, tip string) {
		c.Dots = append(c.Dots, dot{c.x(at), y + rowHeight/2, 4, class, tip})
	}
	row("stale writes refused")
	for _, write := range sample(stale, maxMarks) {
		mark(write.Return, "stale", write.String())
	}
	row("breaches")
	for _, r := range results {
		for _, f := range sample(r.Excused, maxMarks) {
			mark(f.At, "excused", f.What+": excused, "+f.Excuse)
		}
		for _, f := range sample(r.Violations, maxMarks) {
			mark(f.At, "violated", f.What)
		}
	}
	c.explain("excused", "excused")
	c.explain("violated", "violation")
	return c
}

func grants(h *history.History) *chart {
	c := newChart(h, "Grants a second", 100)
	c.shade(h)
	width := time.Duration(roundUp(c.end.Seconds()/200) * float64(time.Second))
	counts := make([]float64, c.end/width+1)
	for _, lease := range h.Granted() {
		counts[min(lease.Return, c.end)/width] += 1 / width.Seconds()
	}
	top := roundUp(max(slices.Max(counts)/4, 1)) * 4
	for i := range 3 {
		c.level(c.Height*(1-float64(i)/2), fmt.Sprintf("%.6g", top*float64(i)/2))
	}
	for i, count := range counts {
		height, start := c.Height*count/top, time.Duration(i)*width
		c.span(history.Span{Start: start, End: start + width*4/5}, c.Height-height, height, 1, "ink", fmt.Sprintf("%.0f a second", count))
	}
	c.explain("shade master", "masters down")
	c.explain("shade loss", "state lost")
	c.explain("shade clock", "clock stepped")
	c.explain("shade network", "network")
	c.explain("shade client", "holder stopped or killed")
	return c
}

// latency plots each acquire at its return, on a scale of powers of ten.
func latency(h *history.History) *chart {
	const fastest, decades = 100 * time.Microsecond, 5
	c := newChart(h, "Time to acquire", 130)
	c.shade(h)
	for i := range decades + 1 {
		c.level(c.Height*(1-float64(i)/decades), (fastest * time.Duration(math.Pow10(i))).String())
	}
	for _, a := range sample(h.Acquires, maxMarks) {
		class := "waited"
		switch {
		case a.Outcome == history.Unknown:
			continue
		case a.Outcome == history.Refused:
			class = "gave-up"
		case a.Workload == history.Probe:
			class = "ink"
		}
		share := math.Log10(float64(max(a.Return-a.Call, fastest))/float64(fastest)) / decades
		c.Dots = append(c.Dots, dot{X: c.x(a.Return), Y: tenths(c.Height * (1 - min(share, 1))), Radius: 1.5, Class: class})
	}
	c.explain("ink", "free name")
	c.explain("waited", "contended name")
	c.explain("gave-up", "gave up")
	return c
}

// sample returns at most n of the items, evenly spaced.
func sample[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i := range picked {
		picked[i] = items[i*len(items)/n]
	}
	return picked
}
