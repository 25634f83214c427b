package redlock_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

var shared = redlock.WithShared()

func TestReadersShareAndAWriterDoesNot(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a, b := bed.Open(), bed.Open()
	writer := take(t, a, name)
	wantErr(t, refused(t, b, name, shared), redlock.ErrHeld)
	must(t, writer.Release(t.Context()))

	first, second := take(t, a, name, shared, redlock.WithOwner("first")), take(t, b, name, shared)
	wantAbove(t, first, writer)
	wantAbove(t, second, writer)
	must(t, errors.Join(first.Extend(t.Context(), maxTTL), second.Extend(t.Context(), maxTTL)))
	holders, err := a.Holders(t.Context(), name)
	if err != nil || len(holders) != 2 || !holders[0].Shared || holders[0].Token+holders[1].Token != first.Token()+second.Token() {
		t.Fatalf("got %+v, %v", holders, err)
	}
	must(t, second.Release(t.Context()))
	wantErr(t, refused(t, b, name), redlock.ErrHeld, `"first"`)
	must(t, first.Release(t.Context()))
	bed.AwaitHolding(name, 0)
	wantAbove(t, take(t, b, name), second)
}

func TestDeadReaderDelaysAWriterByItsOwnTTL(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	dead := obtain(t, bed.Open(), name, shared, redlock.WithTTL(2*time.Second))
	until := dead.Until()
	_, _ = dead.Detach() // never released
	must(t, take(t, bed.Open(), name, shared).Release(t.Context()))
	obtain(t, bed.Open(), name) // long before the other's minute
	if early := time.Until(until); early > 0 {
		t.Fatalf("granted %v before the reader's end", early)
	}
}

func TestReadersAndWritersTakeTurns(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	pinTickets(t, bed)
	reader := take(t, bed.Open(), name, shared)
	bed.AwaitHolding(name, 3)
	var grants []func() *redlock.Lease
	for i, kind := range []redlock.LockOption{{}, shared, shared, {}, shared} {
		grants = append(grants, waiting(t, bed.Open(), long, kind))
		bed.AwaitWaiters(name, i+1)
	}
	wantErr(t, refused(t, bed.Open(), name, shared), redlock.ErrHeld, "earlier waiter")

	// Any other winner would hold for good.
	holding := []*redlock.Lease{reader}
	for _, turn := range [][]int{{0}, {1, 2}, {3}, {4}} {
		for _, lease := range holding {
			must(t, lease.Release(t.Context()))
		}
		last := holding[len(holding)-1]
		holding = nil
		for _, i := range turn {
			holding = append(holding, grants[i]())
			wantAbove(t, holding[len(holding)-1], last)
		}
	}
}

func TestManyReadersAndWritersOfSets(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	var inside atomic.Int32 // a writer counts as 1000
	var wg sync.WaitGroup
	ctx, clients := locktest.Context(t), []*redlock.Client{bed.Open(), bed.Open()}
	for i := range 10 {
		kind, weight := shared, int32(1)
		if i < 2 {
			kind, weight = redlock.LockOption{}, 1000
		}
		wg.Go(func() {
			for range 5 {
				if err := clients[i%2].DoAll(ctx, []string{name, "other"}[:1+i/2%2], func(context.Context, *redlock.Lease) error {
					if inside.Add(weight) > 1000 {
						t.Error("a writer is not alone")
					}
					time.Sleep(time.Millisecond)
					inside.Add(-weight)
					return nil
				}, kind, long); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}

func TestReadersHaveALimit(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Open()
	first := take(t, c, name, shared)
	const fill = `local entry = redis.call('HVALS', KEYS[1]); entry = #entry[1] > #entry[2] and entry[1] or entry[2]
for i = 1, 16382 do redis.call('HSET', KEYS[1], i, entry) end return 0`
	bed.Do(nil, "eval", fill, 1, name)
	take(t, c, name, shared)
	wantErr(t, refused(t, c, name, shared), redlock.ErrHeld)
	must(t, first.Release(t.Context()))
	take(t, c, name, shared)
}

func TestWritingUnderOnesOwnReadIsRefused(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 1).Open()
	nothing := func(context.Context, *redlock.Lease) error { return nil }
	must(t, c.Do(locktest.Context(t), name, func(ctx context.Context, _ *redlock.Lease) error {
		wantErr(t, c.DoAll(ctx, []string{"other", name}, nothing), redlock.ErrConfig, "for reading")
		wantErr(t, c.Do(ctx, name, nothing, redlock.WithReentry()), redlock.ErrConfig, "for reading")
		return errors.Join(c.Do(ctx, "other", nothing), c.Do(ctx, name, nothing, shared, redlock.WithReentry()))
	}, shared))
}

func TestSharingNeedsFormat2AndLeavesOtherKeysAlone(t *testing.T) {
	t.Parallel()
	_, err := locktest.Format1Bed(t, 1).Open().Acquire(locktest.Context(t), name, shared)
	wantErr(t, err, redlock.ErrConfig, "redfence upgrade")

	bed := locktest.WarmBed(t, 1)
	bed.Do(nil, "hset", name, "a", "program's")
	wantErr(t, refused(t, bed.Open(), name, shared), redlock.ErrHeld, "another program")
	if fields := bed.Redis[0].HLen(t.Context(), name).Val(); fields != 1 {
		t.Fatalf("the hash has %d fields", fields)
	}
}

// commands counts what a master has run, a script's own calls included.
func commands(t *testing.T, bed *locktest.Bed) int {
	n, err := strconv.Atoi(strings.TrimSpace(bed.Redis[0].InfoMap(t.Context(), "stats").Item("Stats", "total_commands_processed")))
	must(t, err)
	return n
}

func TestCostOfAPermitDoesNotGrowWithThePermits(t *testing.T) {
	t.Parallel()
	for _, k := range []int{10, 1000} {
		bed := locktest.WarmBed(t, 1)
		c, permits := bed.Open(), redlock.WithPermits(k)
		start, before := time.Now(), commands(t, bed)
		for range k {
			take(t, c, name, permits) // down to the last
		}
		wantErr(t, refused(t, c, name, permits), redlock.ErrHeld)
		if each := (commands(t, bed) - before - 5*int(time.Since(start).Seconds())) / k; each > 35 {
			t.Fatalf("%d permits: %d commands for each grant", k, each)
		}
		holders, err := c.Holders(t.Context(), name)
		if err != nil || len(holders) != k || !holders[k-1].Semaphore || holders[k-1].Permit != k-1 {
			t.Fatalf("got %d holders, %v", len(holders), err)
		}
	}
}

func TestSemaphoreServesItsWaitersInOrder(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	pinTickets(t, bed)
	two := redlock.WithPermits(2)
	holding := []*redlock.Lease{take(t, bed.Open(), name, two), take(t, bed.Open(), name, two)}
	var grants []func() *redlock.Lease
	for i := range 4 {
		grants = append(grants, waiting(t, bed.Open(), two, long))
		bed.AwaitWaiters(name+":permit:", i+1)
	}
	for i, granted := range grants {
		must(t, holding[i].Release(t.Context()))
		holding = append(holding, granted())               // any other winner would hold for good
		bed.AwaitWaiters(name+":permit:", len(grants)-i-1) // a master that lags would call the wrong one
	}
}
