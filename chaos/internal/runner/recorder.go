package runner

import (
	"slices"
	"sync"
	"time"

	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/internal/history"
)

// A recorder builds the history from what clients and faults report.
type recorder struct {
	mu      sync.Mutex
	history history.History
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
			put(&h.Acquires, places, e.ID, *e.Acquire)
		} else if e.Access != nil {
			put(&h.Accesses, places, e.ID, *e.Access)
		}
	})
}

func put[T any](records *[]T, places map[int64]int, id int64, record T) {
	if i, ok := places[id]; ok {
		(*records)[i] = record
		return
	}
	places[id] = len(*records)
	*records = append(*records, record)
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
