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
	// afterFailure keeps a caller from spinning on a call that fails at once.
	afterFailure = 10 * time.Millisecond
	// grace is how long calls may go on after a load has stopped.
	grace = 5 * time.Second
)

// A load is callers that each acquire, hold and release, over and over.
type load struct {
	clients, callers int // the callers are spread over the clients
	// oneName makes all callers contend. Otherwise each cycle has a new name, so
	// that no library waits for keys of its own last cycle.
	oneName  bool
	hold     time.Duration
	stagger  time.Duration // callers pause for up to this long before each call
	deadline time.Duration // for each call; zero for none
}

// traffic is a load that is running.
type traffic struct {
	load
	window  atomic.Pointer[window]
	stopped atomic.Bool
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (l load) start(ctx context.Context, clients []peer.Client, warmUp *window) *traffic {
	tr := &traffic{load: l}
	ctx, tr.cancel = context.WithCancel(ctx)
	tr.record(warmUp)
	for caller := range l.callers {
		tr.running.Go(func() {
			// A context of its own keeps the callers off one mutex.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			name, stem := "shared", "lock:"+strconv.Itoa(caller)+":"
			for i := 0; !tr.stopped.Load() && ctx.Err() == nil; i++ {
				if !l.oneName {
					name = stem + strconv.Itoa(i)
				}
				if !tr.cycle(ctx, clients[caller%len(clients)], caller, name) {
					sleep(ctx, afterFailure)
				}
			}
		})
	}
	return tr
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

func (tr *traffic) cycle(ctx context.Context, client peer.Client, caller int, name string) bool {
	tr.pause(ctx)
	call, cancel := tr.bound(ctx)
	began := time.Now()
	lease, err := client.Acquire(call, name)
	waited := time.Since(began)
	cancel()
	tr.window.Load().acquired(waited, err)
	if err != nil {
		return false
	}

	if tr.oneName {
		from := time.Now()
		time.Sleep(tr.hold)
		if to := time.Now(); lease.Valid() {
			tr.window.Load().held(caller, from, to)
		}
	}

	tr.pause(ctx)
	call, cancel = tr.bound(ctx)
	began = time.Now()
	err = lease.Release(call)
	took := waited + time.Since(began)
	cancel()
	tr.window.Load().released(caller, took, err)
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
