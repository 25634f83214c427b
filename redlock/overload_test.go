package redlock_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redfence/redfence/internal/testkit/locktest"
)

// A queued context tells when its call has begun to wait, which is its second look at Done.
type queued struct {
	context.Context
	looks int
	count *atomic.Int64
}

func (q *queued) Done() <-chan struct{} {
	if q.looks++; q.looks == 2 {
		q.count.Add(1)
	}
	return q.Context.Done()
}

// The benchmark's overload scenario has the 100,000 callers and the rates.
// Not parallel: the crowd would keep other tests' goroutines from running.
func TestCrowdThatGivesUpLeavesLittleWorkBehind(t *testing.T) {
	const crowd = 3000
	c := locktest.WarmBed(t, 1).Client()
	link, lease := c.Links[0], take(t, c, "held")
	gate := link.Hold("acquire")

	ctx, leave := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	var waiting atomic.Int64
	for i := range crowd {
		callers.Go(func() { _, _ = c.TryAcquire(&queued{Context: ctx, count: &waiting}, fmt.Sprint(name, i), long) })
	}
	eventually(t, "the crowd", func() bool { return waiting.Load() == crowd })
	leave()
	callers.Wait()

	gate.Open()
	must(t, lease.Extend(locktest.Context(t), maxTTL))
	must(t, c.Close())
	// Besides the lease's own, only the attempts that were under way are sent or undone.
	if acquires, releases := link.Count("acquire"), link.Count("release"); acquires > 2001 || releases > 2001 {
		t.Fatalf("%d acquires and %d releases were sent", acquires, releases)
	}
}
