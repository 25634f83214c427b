package scenario

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

// A window is a stretch of a load, and the calls that returned in it. It has a
// fixed size unless callers contend, so it does not disturb the collector.
type window struct {
	queued bool // the callers get their grants one at a time

	mu               sync.Mutex
	shares           float64 // the sum of each cycle's share of time inside the window
	began, ended     time.Time
	acquires, cycles latencies
	byCaller         []int // completed cycles
	grants, failed   int   // with those of calls that outlasted the window
	lastGrant        time.Time
	gap              time.Duration // the longest that began inside the window
	holds            holds
}

func (l load) newWindow() *window {
	return &window{acquires: newLatencies(), cycles: newLatencies(), byCaller: make([]int, l.callers), queued: l.oneName}
}

func (w *window) begin() {
	w.began = time.Now()
	w.lastGrant, w.holds.origin = w.began, w.began
}

func (w *window) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended.IsZero() {
		w.ended = time.Now()
		w.gap = max(w.gap, w.ended.Sub(w.lastGrant))
	}
}

func (w *window) acquired(took time.Duration, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acquires.add(took)
	if err != nil {
		w.failed++
		w.cycles.add(took)
		return
	}
	w.grants++
	if w.ended.IsZero() || !w.lastGrant.After(w.ended) {
		now := time.Now()
		w.gap, w.lastGrant = max(w.gap, now.Sub(w.lastGrant)), now
	}
}

func (w *window) held(caller int, from, to time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holds.add(caller, from, to)
}

func (w *window) released(caller int, asked time.Time, cycle time.Duration, err error) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cycles.add(cycle)
	if err != nil {
		w.failed++
		return
	}
	if w.ended.IsZero() {
		w.byCaller[caller]++
	}
	w.shares += w.share(asked, now)
}

// share returns how much of a cycle lies inside the window. Callers that move in
// step finish in waves, and counting whole cycles would shortchange a slow peer
// whose last wave just misses the end.
func (w *window) share(from, to time.Time) float64 {
	outside := max(0, w.began.Sub(from))
	if !w.ended.IsZero() {
		outside += max(0, to.Sub(w.ended))
	}
	return max(0, 1-float64(outside)/float64(max(1, to.Sub(from))))
}

func (w *window) grantedSince(t time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastGrant.After(t)
}

// completed counts the cycles so far.
func (w *window) completed() (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, cycles := range w.byCaller {
		n += cycles
	}
	return n
}

// figures may be called once the load has stopped.
func (w *window) figures() result.Figures {
	cycles := w.shares
	if w.queued {
		cycles = float64(w.completed())
	}
	f := result.Figures{
		result.Cycles: cycles / w.ended.Sub(w.began).Seconds(),
		result.Failed: float64(w.failed),
		result.Gap:    ms(w.gap),
	}
	if w.cycles.TotalCount() > 0 {
		f[result.CycleP50], f[result.CycleP99], f[result.CycleWorst] = w.cycles.at(50), w.cycles.at(99), w.cycles.at(100)
	}
	if w.acquires.TotalCount() > 0 {
		f[result.AcquireP50], f[result.AcquireP99], f[result.AcquireWorst] = w.acquires.at(50), w.acquires.at(99), w.acquires.at(100)
	}
	if len(w.holds.leases) > 0 {
		f[result.TwoHolders], f[result.Jain] = w.holds.overlaps(), jain(w.byCaller)
	}
	return f
}

// jain is 1 if all shares are equal, 1/n if one of n has everything, and 0 if none has anything.
func jain(shares []int) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum, squares = sum+float64(share), squares+float64(share*share)
	}
	return sum * sum / max(1, float64(len(shares))*squares)
}

// latencies keeps durations to three digits.
type latencies struct{ *hdrhistogram.Histogram }

func newLatencies() latencies { return latencies{hdrhistogram.New(1, time.Hour.Microseconds(), 3)} }

func (l latencies) add(d time.Duration) {
	_ = l.RecordValue(min(d, time.Hour).Microseconds()) // fails only out of range
}

// at returns a percentile in milliseconds.
func (l latencies) at(percentile float64) float64 {
	return float64(l.ValueAtPercentile(percentile)) / 1000
}

// holds are the times at which callers were told that they held one name.
type holds struct {
	origin time.Time
	leases []history.Acquire
}

func (h *holds) add(caller int, from, to time.Time) {
	h.leases = append(h.leases, history.Acquire{
		Client: caller, Names: []string{sharedName}, Outcome: history.OK,
		Call: from.Sub(h.origin), Return: from.Sub(h.origin), Until: to.Sub(h.origin),
	})
}

// overlaps counts the leases that began while another was valid.
func (h *holds) overlaps() float64 {
	return float64(len(check.OneHolder(&history.History{Acquires: h.leases}).Violations))
}
