package runner

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/internal/history"
)

// A recorder builds the history from what clients and faults report.
type recorder struct {
	mu      sync.Mutex
	history history.History
	grants  atomic.Int64
}

func (r *recorder) edit(change func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}

// record adds or replaces an operation. places maps one process's IDs to
// indexes in the history.
func (r *recorder) record(e workload.Event, places map[int64]int) {
	r.edit(func(h *history.History) {
		if e.Acquire != nil {
			if was := put(&h.Acquires, places, e.ID, *e.Acquire); was.Outcome != history.OK && e.Acquire.Outcome == history.OK {
				r.grants.Add(1)
			}
		} else if e.Access != nil {
			put(&h.Accesses, places, e.ID, *e.Access)
		}
	})
}

// put returns the record that it replaces.
func put[T any](records *[]T, places map[int64]int, id int64, record T) (was T) {
	if i, ok := places[id]; ok {
		was, (*records)[i] = (*records)[i], record
		return was
	}
	places[id] = len(*records)
	*records = append(*records, record)
	return was
}

func (r *recorder) stall(s history.Span) {
	r.edit(func(h *history.History) { h.Stalls = append(h.Stalls, s) })
}

// snapshot returns the history as if the run ended now.
func (r *recorder) snapshot(now time.Duration) *history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history
	h.Run.End = now
	h.Starts, h.Faults, h.Stalls = slices.Clone(h.Starts), slices.Clone(h.Faults), slices.Clone(h.Stalls)
	h.Acquires, h.Accesses = slices.Clone(h.Acquires), slices.Clone(h.Accesses)
	return &h
}
