package redlock_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestTokensRiseOverChangingMajorities(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	var clients []*locktest.Client
	for i := range 5 {
		for j := range i {
			for k := range j {
				clients = append(clients, bed.Reaching(i, j, k))
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	last := comeAndGo(t, clients[0])
	for range 2000 {
		lease := comeAndGo(t, clients[random.IntN(len(clients))])
		wantAbove(t, lease, last)
		last = lease
	}
}

func TestEveryGroupSize(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 2, 3, 4, 15} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			bed := locktest.WarmBed(t, n)
			spare := (n - 1) / 2
			for i := range spare {
				bed.Kill(i)
			}
			a, b := bed.Open(), bed.Open()
			first := take(t, a, name)
			wantErr(t, refused(t, b, name), redlock.ErrHeld)
			must(t, first.Extend(t.Context(), maxTTL))
			must(t, first.Release(t.Context()))
			wantAbove(t, comeAndGo(t, b), first)

			bed.Kill(spare)
			wantErr(t, refused(t, a, name), redlock.ErrNoQuorum)
		})
	}
}

func TestSetHasOneTokenAboveEachName(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	for i := range 3 {
		bed.Raise(i, "b", 1000)
	}
	c := bed.Open()
	before := take(t, c, "b")
	must(t, before.Release(t.Context()))

	set, err := c.TryAcquireAll(t.Context(), []string{"c", "a", "b", "a"}, long)
	must(t, err)
	wantAbove(t, set, before)
	if got := set.Names(); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Fatalf("names are %q", got)
	}
	must(t, set.Release(t.Context()))
	for _, name := range set.Names() {
		wantAbove(t, take(t, c, name), set)
	}
}

func TestLargestSet(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprintf("%01024d", i)
	}
	bed.Raise(x, names[0], 10) // so that Confirm runs too
	c := bed.Reaching(x, y)
	set, err := c.TryAcquireAll(t.Context(), names, long, redlock.WithOwner(strings.Repeat("o", 1024)))
	must(t, err)
	must(t, set.Extend(t.Context(), maxTTL))
	wantErr(t, refused(t, c, names[999]), redlock.ErrHeld)
	must(t, set.Release(t.Context()))
	if keys := bed.Locks(x); len(keys) > 0 {
		t.Fatalf("%d keys are left", len(keys))
	}
}

func TestFailedSetLeavesNothing(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	bed.Do([]int{0, 1, 2}, "set", "b", "another")
	c := bed.Open()
	_, err := c.TryAcquireAll(t.Context(), []string{"a", "b"}, long)
	wantErr(t, err, redlock.ErrHeld, `"b"`)
	must(t, c.Close())
	if a, b := bed.Holding("a"), bed.Holding("b"); a != 0 || b != 3 {
		t.Fatalf("a is on %d masters and b on %d", a, b)
	}
}

func TestOverlappingSetsAllFinish(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	holders := map[string]*atomic.Int32{"a": {}, "b": {}, "c": {}}
	ctx := locktest.Context(t)
	var wg sync.WaitGroup
	for _, names := range [][]string{{"a", "b"}, {"b", "a"}, {"b", "c"}, {"a", "a"}} {
		c := bed.Open()
		wg.Go(func() {
			for range 25 {
				lease, err := c.AcquireAll(ctx, names, long)
				if err != nil {
					t.Error(err)
					return
				}
				for _, name := range lease.Names() {
					if holders[name].Add(1) > 1 {
						t.Errorf("%s has two holders", name)
					}
				}
				err = lease.Extend(ctx, maxTTL) // to hold for a while
				for _, name := range lease.Names() {
					holders[name].Add(-1)
				}
				if err != nil || lease.Release(ctx) != nil {
					t.Errorf("the lease did not last: %v", err)
				}
			}
		})
	}
	wg.Wait()
}

func TestExactlyOneOfTwelveWins(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	clients := make([]*redlock.Client, 12)
	for i := range clients {
		clients[i] = bed.Open()
	}
	for round := range 30 {
		var winners atomic.Int32
		var wg sync.WaitGroup
		start := make(chan struct{})
		for _, c := range clients {
			wg.Go(func() {
				<-start
				if _, err := c.TryAcquire(t.Context(), fmt.Sprint(name, round), long); err == nil {
					winners.Add(1)
				}
			})
		}
		close(start)
		wg.Wait()
		if n := winners.Load(); n != 1 {
			t.Fatalf("round %d had %d winners", round, n)
		}
	}
}

func TestSplitVoteIsRetried(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Do([]int{x}, "set", name, "one rival")
	bed.Do([]int{y}, "set", name, "another rival")
	c := bed.Reaching(x, y)
	replies := []*locktest.Gate{c.Links[x].HoldReplies("acquire"), c.Links[y].HoldReplies("acquire")}
	result := pending(t, func() (*redlock.Lease, error) { return c.TryAcquire(t.Context(), name) })
	for _, reply := range replies {
		locktest.Await(t, "the refusal", reply.Arrived())
	}
	bed.Do(nil, "del", name)
	for _, reply := range replies {
		reply.Open()
	}
	_, err := result()
	must(t, err)
}

func TestStateStaysSmallWithManyNames(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Open()
	names := make([]string, 100)
	for batch := range 1000 {
		for i := range names {
			names[i] = fmt.Sprint(name, batch, "-", i)
		}
		lease, err := c.TryAcquireAll(t.Context(), names, long)
		must(t, err)
		must(t, lease.Release(t.Context()))
	}
	keys, size := bed.Redis[0].DBSize(t.Context()).Val(), bed.Redis[0].MemoryUsage(t.Context(), "redfence:state", 0).Val()
	if keys != 1 || size == 0 || size >= 1<<20 {
		t.Fatalf("the master has %d keys, and a state of %d bytes", keys, size)
	}
}
