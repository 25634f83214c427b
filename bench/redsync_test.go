package main

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/redlock"
)

// A fleet is halfway through docs/from-redsync.md: both libraries on the same masters.
type fleet struct {
	ours   *redlock.Client
	theirs *redsync.Redsync
}

// Leases and timeouts outlast any test, so that only a release frees a name.
const long = 10 * time.Minute

func startFleet(t *testing.T) fleet {
	t.Helper()
	var clients []redis.UniversalClient
	var pools []redsyncredis.Pool
	for _, addr := range startMasters(t, 5).Addrs() {
		client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: time.Minute})
		closeAtEnd(t, client)
		clients, pools = append(clients, client), append(pools, goredis.NewPool(client))
	}
	ours, err := redlock.New(clients, redlock.WithMaxTTL(long), redlock.WithNodeTimeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	closeAtEnd(t, ours)
	return fleet{ours, redsync.New(pools...)}
}

func (f fleet) mutex() *redsync.Mutex {
	return f.theirs.NewMutex("job", redsync.WithExpiry(long), redsync.WithTries(100_000), redsync.WithRetryDelay(5*time.Millisecond))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRedfenceExcludesRedsync(t *testing.T) {
	t.Parallel()
	f, ctx := startFleet(t), t.Context()
	lease, err := f.ours.Acquire(ctx, "job", redlock.WithTTL(long))
	must(t, err)

	var taken *redsync.ErrTaken
	if err := f.mutex().TryLockContext(ctx); !errors.As(err, &taken) {
		t.Fatalf("redsync got %v for a held lock", err)
	}
	// redsync has just cleaned up after its failure, which must not have hurt the lease.
	must(t, lease.Extend(ctx, long))
	must(t, lease.Release(ctx))
	must(t, f.mutex().LockContext(ctx))
}

func TestRedsyncExcludesRedfence(t *testing.T) {
	t.Parallel()
	f, ctx := startFleet(t), t.Context()
	mutex := f.mutex()
	must(t, mutex.LockContext(ctx)) // before Redfence's cold start, as on the first day of a move

	if _, err := f.ours.TryAcquire(ctx, "job"); !errors.Is(err, redlock.ErrHeld) {
		t.Fatalf("Redfence got %v for a held lock", err)
	}
	if holder, err := f.ours.Inspect(ctx, "job"); err != nil || !holder.Foreign {
		t.Errorf("Inspect = %+v, %v; want a foreign holder", holder, err)
	}

	// redsync's release wakes nobody, so this waiter has to find it by polling.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var waiter errgroup.Group
	waiter.Go(func() error {
		_, err := f.ours.Acquire(ctx, "job")
		return err
	})
	for holder := (redlock.Holder{}); holder.Waiters == 0; time.Sleep(time.Millisecond) {
		var err error
		holder, err = f.ours.Inspect(ctx, "job")
		must(t, err)
	}
	if ok, err := mutex.UnlockContext(ctx); !ok {
		t.Errorf("redsync lost its lock: %v", err)
	}
	must(t, waiter.Wait())
}

func TestMixedFleetHasOneHolderAtATime(t *testing.T) {
	t.Parallel()
	const pairs, turns = 2, 10
	f := startFleet(t)
	var inside atomic.Int32
	work := func() error {
		defer inside.Add(-1)
		if inside.Add(1) > 1 {
			return errors.New("two holders")
		}
		time.Sleep(time.Millisecond)
		return nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	workers, ctx := errgroup.WithContext(ctx)
	for range pairs {
		workers.Go(func() (err error) {
			for i := 0; i < turns && err == nil; i++ {
				err = f.ours.Do(ctx, "job", func(context.Context, *redlock.Lease) error { return work() }, redlock.WithTTL(long))
			}
			return err
		})
		workers.Go(func() (err error) {
			for i := 0; i < turns && err == nil; i++ {
				mutex := f.mutex()
				if err = mutex.LockContext(ctx); err == nil {
					worked := work()
					_, err = mutex.UnlockContext(ctx)
					err = errors.Join(worked, err)
				}
			}
			return err
		})
	}
	must(t, workers.Wait())
}
