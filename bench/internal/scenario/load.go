package scenario

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
)

const (
	sharedName = "shared"
	warmCycles = 3
	// afterFailure keeps a caller from spinning on a call that fails at once.
	afterFailure = 10 * time.Millisecond
	// grace is how long waits may go on after a load has stopped.
	grace = 5 * time.Second
)

// A load is callers that each acquire, hold and release, over and over.
type load struct {
	clients, callers int // the callers are spread over the clients
	// oneName makes all callers contend. Otherwise each cycle has a new name, so
	// that no library waits for keys of its own last cycle.
	oneName bool
	// shareName makes all callers use one name that they can hold together.
	shareName bool
	hold      time.Duration
	stagger   time.Duration // callers pause for up to this long before each call
	deadline  time.Duration // for each call; zero for none
}

// traffic is a load that is running.
type traffic struct {
	load
	window  atomic.Pointer[window]
	stopped atomic.Bool
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (l load) start(ctx context.Context, clients []peer.Client, first *window) *traffic {
	tr := &traffic{load: l}
	ctx, tr.cancel = context.WithCancel(ctx)
	tr.record(first)
	for id := range l.callers {
		tr.running.Go(func() {
			// A context of its own keeps the callers off one mutex.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			c := caller{id, clients[id%len(clients)], ctx, context.WithoutCancel(ctx)}
			name, stem := sharedName, "lock:"+strconv.Itoa(id)+":"
			for i := 0; !tr.stopped.Load() && ctx.Err() == nil; i++ {
				if !l.oneName && !l.shareName {
					name = stem + strconv.Itoa(i)
				}
				if !tr.cycle(c, name) {
					sleep(ctx, afterFailure)
				}
			}
		})
	}
	return tr
}

// warmUp waits for d at least. On distinct names it also waits for a few cycles
// of each caller, so that a peer with a large pool is not timed while it dials.
func (tr *traffic) warmUp(ctx context.Context, d time.Duration) {
	sleep(ctx, d)
	if tr.oneName {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for ctx.Err() == nil && tr.window.Load().completed() < warmCycles*tr.callers {
		sleep(ctx, 10*time.Millisecond)
	}
}

// record ends the current window, and sends what happens from now on to w.
func (tr *traffic) record(w *window) {
	w.begin()
	if old := tr.window.Swap(w); old != nil {
		old.end()
	}
}

// stop ends the window and waits for the calls under way. They still count
// toward its latencies and failures, or the slowest calls would go unseen.
func (tr *traffic) stop() {
	tr.window.Load().end()
	tr.stopped.Store(true)
	defer time.AfterFunc(grace, tr.cancel).Stop()
	tr.running.Wait()
	tr.cancel()
}

type caller struct {
	id     int
	client peer.Client
	// The end of the load cuts a wait short, but never a release.
	waits, releases context.Context
}

func (tr *traffic) cycle(c caller, name string) bool {
	tr.pause(c.waits)
	call, cancel := tr.bound(c.waits)
	asked := time.Now()
	lease, err := c.client.Acquire(call, name)
	waited := time.Since(asked)
	cancel()
	tr.window.Load().acquired(waited, err)
	if err != nil {
		return false
	}

	if tr.oneName {
		from := time.Now()
		time.Sleep(tr.hold)
		if to := time.Now(); lease.Valid() {
			tr.window.Load().held(c.id, from, to)
		}
	} else {
		sleep(c.waits, tr.hold)
	}

	tr.pause(c.waits)
	call, cancel = tr.bound(c.releases)
	began := time.Now()
	err = lease.Release(call)
	took := waited + time.Since(began)
	cancel()
	tr.window.Load().released(c.id, asked, took, err)
	return err == nil
}

func (tr *traffic) pause(ctx context.Context) {
	if tr.stagger > 0 {
		sleep(ctx, rand.N(tr.stagger))
	}
}

func (tr *traffic) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if tr.deadline == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, tr.deadline)
}
