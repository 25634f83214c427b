package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestCloseKeepsTheLockWhileDoRuns(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a, b := bed.Open(), bed.Open()
	var first *redlock.Lease
	err := a.Do(t.Context(), name, func(ctx context.Context, lease *redlock.Lease) error {
		first = lease
		must(t, a.Close())
		wantErr(t, context.Cause(ctx), redlock.ErrClosed)
		wantErr(t, refused(t, b, name), redlock.ErrHeld)
		return nil
	}, long)
	wantErr(t, err, redlock.ErrLost)
	wantAbove(t, obtain(t, b, name), first) // long before the TTL
}

func TestDoThatEndedInTimeIsNotLostByASlowRelease(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	laptop := clock.NewSkewed(1)
	c := bed.Client(redlock.WithClock(laptop))
	var gates []*locktest.Gate
	for _, link := range c.Links {
		gates = append(gates, link.Hold("release"))
	}
	done := pending(t, func() (*redlock.Lease, error) {
		return nil, c.Do(t.Context(), name, func(context.Context, *redlock.Lease) error {
			settled(t, c.Client)
			return nil
		}, long)
	})
	for _, gate := range gates {
		locktest.Await(t, "the release", gate.Arrived())
	}
	laptop.Suspend(2 * maxTTL)
	bed.Elapse(2 * maxTTL)
	for _, gate := range gates {
		gate.Open()
	}
	_, err := done()
	must(t, err)
}

func TestDoReturnsItsResultWhenTheMastersFreezeAcrossTheRelease(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	must(t, bed.Open(redlock.WithNodeTimeout(time.Second)).Do(locktest.Context(t), name, func(context.Context, *redlock.Lease) error {
		return errors.Join(bed.Group[x].Pause(), bed.Group[y].Pause(), bed.Group[z].Pause())
	}, long))
}

func TestNewcomerIsNotKeptBehindAWaiterThatSleepsAfterAnOutage(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 1).Client()
	comeAndGo(t, c)
	cycle := func(opts ...redlock.LockOption) (*redlock.Lease, error) {
		lease, err := c.Acquire(t.Context(), name, opts...)
		if err != nil {
			return nil, err
		}
		return lease, lease.Release(t.Context())
	}
	// On a busy machine the sleeper can wake first by itself, but not every time.
	for range 5 {
		c.Links[0].Cut()
		sleeper := pending(t, func() (*redlock.Lease, error) { return cycle(long, redlock.WithRetryInterval(time.Minute)) })
		time.Sleep(1400 * time.Millisecond) // its pauses double meanwhile
		c.Links[0].Heal()
		locktest.AwaitState(t, c.Client, redlock.Voting, 0)

		newcomer, err := cycle(long, redlock.WithRetryInterval(time.Millisecond))
		must(t, err)
		woken, err := sleeper()
		if must(t, err); newcomer.Token() < woken.Token() {
			return
		}
	}
	t.Fatal("the newcomer waited for the sleeper")
}

func TestReleaseAndCloseOutlastAStalledCredentialsProvider(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	var stalls atomic.Bool
	client := redis.NewClient(&redis.Options{Addr: bed.Addrs()[0], CredentialsProviderContext: func(ctx context.Context) (string, string, error) {
		if stalls.Load() {
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			<-derived.Done()
			return "", "", derived.Err()
		}
		return "", "", nil
	}})
	defer func() { must(t, client.Close()) }()
	c, err := redlock.New([]redis.UniversalClient{client})
	must(t, err)
	lease := obtain(t, c, name, long)
	stalls.Store(true)
	bed.Do(nil, "client", "kill", "type", "normal")

	_, err = pending(t, func() (*redlock.Lease, error) { return nil, lease.Release(context.Background()) })()
	wantErr(t, err, redlock.ErrNoQuorum, "no answer")
	_, err = pending(t, func() (*redlock.Lease, error) { return nil, c.Close() })()
	must(t, err)
}

// A stuck is a log and an observer that do not return until the test ends.
type stuck struct {
	events
	entered func()
	freed   <-chan struct{}
}

func (s *stuck) Write(p []byte) (int, error) {
	s.entered()
	<-s.freed
	return len(p), nil
}

func (s *stuck) ObserveMaster(redlock.MasterEvent) { <-s.freed }

func TestLocksGoOnWhileTheLoggerAndTheObserverBlock(t *testing.T) {
	t.Parallel()
	bed, entered := locktest.WarmBed(t, 3), make(chan struct{})
	s := &stuck{entered: sync.OnceFunc(func() { close(entered) }), freed: t.Context().Done()}
	c := bed.Client(redlock.WithLogger(slog.New(slog.NewTextHandler(s, nil))), redlock.WithObserver(s))
	_, err := pending(t, func() (*redlock.Lease, error) {
		c.Links[z].Cut()
		_, err := c.Status(t.Context())
		<-entered
		c.Links[z].Heal()
		c.Links[x].Cut() // so the master that was logged is needed
		if err == nil {
			err = c.Do(t.Context(), name, func(context.Context, *redlock.Lease) error { return nil })
		}
		c.Links[x].Heal()
		return nil, errors.Join(err, c.Close())
	})()
	must(t, err)
}

// Not parallel: it measures the heap.
func TestLeaseTakesUnder2KiBAndNoGoroutine(t *testing.T) {
	c := locktest.WarmBed(t, 5).Open()
	comeAndGo(t, c)
	heap := func() int {
		settled(t, c)
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first leaves what pools hold
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	leases := make([]*redlock.Lease, 2000)
	each := func(do func(i int) error) {
		var callers errgroup.Group
		callers.SetLimit(50)
		for i := range leases {
			callers.Go(func() error { return do(i) })
		}
		must(t, callers.Wait())
	}
	goroutines := runtime.NumGoroutine()
	each(func(i int) (err error) {
		if leases[i], err = c.Acquire(t.Context(), fmt.Sprint(name, i), long, redlock.WithAutoRenew()); err == nil {
			leases[i].Context().Done()
		}
		return err
	})
	if grown := runtime.NumGoroutine() - goroutines; grown > 150 {
		t.Errorf("%d more goroutines", grown)
	}

	// What goes with the leases is theirs. The connections' buffers stay.
	held := heap()
	each(func(i int) error { return leases[i].Release(t.Context()) })
	clear(leases)
	size := (held - heap()) / len(leases)
	if t.Logf("%d bytes for each lease", size); size > 2048 || size < 200 {
		t.Fatal("that is above 2 KiB, or too little to be true")
	}
}
