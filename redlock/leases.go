package redlock

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redfence/redfence/clock"
)

const (
	// Timers do not count the time for which a machine is suspended. The two
	// clocks are compared this often, to notice that it was.
	suspensionPoll = 100 * time.Millisecond
	// A smaller gap between them is noise.
	minSuspension = 2 * time.Millisecond
)

// leases are the leases that a client has not yet released.
type leases struct {
	clock clock.Clock
	open  sync.WaitGroup

	mu       sync.Mutex
	all      map[*Lease]struct{}
	watch    clock.Timer // nil while there are none
	compared clock.Instant
}

func newLeases(source clock.Clock) *leases {
	return &leases{clock: source, all: map[*Lease]struct{}{}}
}

func (ls *leases) add(l *Lease) {
	ls.open.Add(1)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.all[l] = struct{}{}
	if ls.watch == nil {
		ls.compared, ls.watch = l.granted, ls.clock.AfterFunc(suspensionPoll, ls.compareClocks)
	}
}

func (ls *leases) remove(l *Lease) {
	ls.mu.Lock()
	delete(ls.all, l)
	ls.mu.Unlock()
	ls.open.Done()
}

// compareClocks has every lease look at the time if the machine has slept.
func (ls *leases) compareClocks() {
	now := ls.clock.Now()
	var stale []*Lease
	ls.mu.Lock()
	if slept := ls.compared.Time.Sub(now.Time) - ls.compared.Left(now); slept > minSuspension {
		stale = slices.Collect(maps.Keys(ls.all))
	}
	ls.compared = now
	if len(ls.all) == 0 || ls.watch == nil {
		ls.watch = nil
	} else {
		ls.watch.Reset(suspensionPoll)
	}
	ls.mu.Unlock()
	for _, l := range stale {
		l.tick()
	}
}

// close releases every lease, and waits for the releases that others have
// begun. No lease may be added after it.
func (ls *leases) close() {
	ls.mu.Lock()
	all := slices.Collect(maps.Keys(ls.all))
	if ls.watch != nil {
		ls.watch.Stop()
		ls.watch = nil
	}
	ls.mu.Unlock()
	for _, l := range all {
		l.abandon(errShutDown)
	}
	ls.open.Wait()
}
