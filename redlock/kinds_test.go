package redlock_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestReentryRunsUnderTheOuterLease(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c, other := bed.Open(), bed.Open()
	again := redlock.WithReentry()
	must(t, c.Do(t.Context(), name, func(ctx context.Context, outer *redlock.Lease) error {
		must(t, c.Do(ctx, "between", func(ctx context.Context, between *redlock.Lease) error {
			return c.Do(ctx, name, func(_ context.Context, inner *redlock.Lease) error {
				if inner != outer || between == outer {
					t.Errorf("tokens: outer %d, between %d, inner %d", outer.Token(), between.Token(), inner.Token())
				}
				return nil
			}, again)
		}, again))
		wantErr(t, refused(t, other, name), redlock.ErrHeld) // the inner Do released nothing

		_, err := c.Acquire(ctx, name, again)
		wantErr(t, err, redlock.ErrConfig, "only Do")
		// Neither another client nor a call without the option enters.
		for client, option := range map[*redlock.Client]redlock.LockOption{other: again, c: {}} {
			brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			wantErr(t, client.Do(brief, name, func(context.Context, *redlock.Lease) error { return nil }, option), context.DeadlineExceeded)
			cancel()
		}
		return nil
	}, long))
}

func TestReentryNeedsALiveLease(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Open()
	released := comeAndGo(t, c)
	must(t, c.Do(context.WithoutCancel(released.Context()), name, func(_ context.Context, fresh *redlock.Lease) error {
		wantAbove(t, fresh, released)
		return nil
	}, redlock.WithReentry()))

	lost := take(t, c, name)
	bed.Do(nil, "del", name)
	wantErr(t, lost.Extend(t.Context(), maxTTL), redlock.ErrLost)
	wantErr(t, c.Do(context.WithoutCancel(lost.Context()), name, func(context.Context, *redlock.Lease) error {
		t.Error("ran under a lost lease")
		return nil
	}, redlock.WithReentry()), redlock.ErrLost)
}

func TestSemaphoreGrantsEachPermitOnce(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	two := redlock.WithPermits(2)
	// Counting on each master would let all three in.
	first, second := take(t, bed.Reaching(x, y), name, two), take(t, bed.Reaching(y, z), name, two)
	wantErr(t, refused(t, bed.Reaching(x, z), name, two), redlock.ErrHeld)
	if first.Permit()+second.Permit() != 1 {
		t.Fatalf("permits %d and %d", first.Permit(), second.Permit())
	}

	third := waiting(t, bed.Open(), two)
	bed.AwaitWaiters(name+":permit:", 1)
	must(t, second.Release(t.Context()))
	if lease := third(); lease.Permit() != second.Permit() || lease.Token() <= second.Token() {
		t.Fatalf("got permit %d with token %d", lease.Permit(), lease.Token())
	}
}

func TestSemaphoreUnderContention(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	const permits = 3
	var busy [permits]atomic.Bool
	var last [permits]atomic.Int64
	var wg sync.WaitGroup
	ctx := locktest.Context(t)
	work := func(ctx context.Context, lease *redlock.Lease) error {
		p := lease.Permit()
		if before := fencing.Token(last[p].Swap(int64(lease.Token()))); busy[p].Swap(true) || before >= lease.Token() {
			t.Errorf("permit %d: token %d overlaps or follows %d", p, lease.Token(), before)
		}
		time.Sleep(2 * time.Millisecond)
		busy[p].Store(false)
		return ctx.Err()
	}
	for range 4 {
		c := bed.Open()
		for range 2 {
			wg.Go(func() {
				for range 20 {
					if err := c.Do(ctx, name, work, long, redlock.WithPermits(permits)); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	wg.Wait()
}
