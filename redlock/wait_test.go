package redlock_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

// holdOnAll takes a lock and waits until every master shows it.
func holdOnAll(t *testing.T, bed *locktest.Bed, name string) *redlock.Lease {
	t.Helper()
	lease := take(t, bed.Open(), name)
	bed.AwaitHolding(name, len(bed.Group))
	return lease
}

// pinTickets keeps the present tickets alive until the test ends. A waiter
// rightly loses its place when it stalls, which a busy machine can make it do.
func pinTickets(t *testing.T, bed *locktest.Bed) {
	t.Helper()
	const pin = `
for _, key in ipairs(redis.call('KEYS', 'redfence:[wq]*')) do redis.call('PEXPIRE', key, 700) end
return 0`
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		for t.Context().Err() == nil {
			for _, r := range bed.Redis {
				r.Eval(t.Context(), pin, nil)
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
}

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	pinTickets(t, bed)
	last := holdOnAll(t, bed, name)
	var grants []func() *redlock.Lease
	for i := range 8 {
		grants = append(grants, waiting(t, bed.Open(), long))
		bed.AwaitWaiters(name, i+1)
	}
	if holder, err := bed.Open().Inspect(t.Context(), name); err != nil || holder.Waiters != 8 {
		t.Fatalf("got %+v, %v", holder, err)
	}
	for _, granted := range grants {
		must(t, last.Release(t.Context()))
		lease := granted() // any other winner would hold for good
		wantAbove(t, lease, last)
		last = lease
	}
}

func TestReleaseWakesOnlyTheHead(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	pinTickets(t, bed)
	holder := holdOnAll(t, bed, name)
	head := waiting(t, bed.Open(), long)
	bed.AwaitWaiters(name, 1)
	waiting(t, bed.Open(), long)
	bed.AwaitWaiters(name, 2)
	ticket := bed.Redis[0].ZRange(t.Context(), "redfence:queue:"+name, 0, 0).Val()[0]
	eventually(t, "one subscription each", func() bool { return len(bed.Redis[0].PubSubChannels(t.Context(), "*").Val()) == 2 })
	spy := bed.Redis[0].PSubscribe(t.Context(), "*")
	defer func() { must(t, spy.Close()) }()
	_, err := spy.Receive(t.Context())
	must(t, err)

	must(t, holder.Release(t.Context()))
	head()
	bed.Do(nil, "publish", "end", "end")
	for _, want := range []string{ticket + name, "end"} {
		if message, err := spy.ReceiveMessage(locktest.Context(t)); err != nil || message.Payload != want {
			t.Fatalf("got %v, %v; want %q", message, err, want)
		}
	}
}

func TestWakeUpBringsATryBeforeThePoll(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	holdOnAll(t, bed, name)
	c := bed.Client()
	waiting(t, c)
	bed.AwaitWaiters(name, 1)
	ticket := bed.Redis[0].ZRange(t.Context(), "redfence:queue:"+name, 0, 0).Val()[0]
	// Polling alone would need over a minute for this many.
	eventually(t, "400 tries", func() bool {
		bed.Do(nil, "publish", "redfence:wake:"+ticket[16:], ticket+name)
		return c.Links[0].Count("acquire") >= 400
	})
}

func TestTryAcquireDoesNotJumpTheQueue(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	bed.Do(nil, "zadd", "redfence:queue:"+name, 0, "0001")
	bed.Do(nil, "set", "redfence:waiter:0001", "", "ex", 60)
	wantErr(t, refused(t, bed.Open(), name), redlock.ErrHeld, "earlier waiter")
}

func TestStalledWaiterHoldsOthersUpForASecondAtMost(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	holder := holdOnAll(t, bed, name)
	stalled := bed.Client()
	waiting(t, stalled, redlock.WithTTL(time.Second))
	bed.AwaitWaiters(name, 1)
	for _, link := range stalled.Links {
		link.Hold("")
	}
	must(t, holder.Release(t.Context()))

	// The next waiter polls within 250 ms of the ticket's end.
	for _, r := range bed.Redis {
		for _, key := range r.Keys(t.Context(), "redfence:waiter:*").Val() {
			if left := r.PTTL(t.Context(), key).Val(); left == -1 || left > 750*time.Millisecond {
				t.Fatalf("%s has %v left", key, left)
			}
		}
	}
	obtain(t, bed.Open(), name)
}

func TestWaiterThatGivesUpLeavesTheQueue(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	pinTickets(t, bed)
	holdOnAll(t, bed, name)
	ctx, cancel := context.WithCancel(t.Context())
	c := bed.Open()
	pending(t, func() (*redlock.Lease, error) { return c.Acquire(ctx, name) })
	bed.AwaitWaiters(name, 1)
	cancel()
	bed.AwaitWaiters(name, 0)
}

func TestWaiterWithoutAQuorumBlocksNobody(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	holder := holdOnAll(t, bed, name)
	cutOff := bed.Client()
	waiting(t, cutOff)
	bed.AwaitWaiters(name, 1)
	cutOff.Links[y].Cut()
	cutOff.Links[z].Cut()

	must(t, holder.Release(t.Context()))
	obtain(t, bed.Reaching(x, y), name)
}

func TestWaitOutlastsTheWaitersTTL(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	a := obtain(t, bed.Open(), name, redlock.WithTTL(4*time.Second))
	until := a.Until()
	wantAbove(t, obtain(t, bed.Open(), name, redlock.WithTTL(500*time.Millisecond)), a)
	if early := time.Until(until); early > 0 {
		t.Fatalf("granted %v before A's end", early)
	}
}

func TestPollingCoversDeniedChannelsAndOtherLibraries(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Do(nil, "acl", "setuser", "default", "resetchannels")
	bed.Do(nil, "set", name, "another library's")
	first := waiting(t, bed.Open(), long)
	bed.AwaitWaiters(name, 1)
	bed.Do(nil, "del", name)
	lease := first()

	second := waiting(t, bed.Open(), long)
	eventually(t, "the second waiter", func() bool {
		holder, _ := bed.Redis[x].ZCard(t.Context(), "redfence:queue:"+name).Result()
		return holder > 0
	})
	must(t, lease.Release(t.Context()))
	wantAbove(t, second(), lease)
}

func TestFiftyWaitersAfterAKilledHolder(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	killed := bed.Client()
	take(t, killed, name)
	bed.AwaitHolding(name, 3)

	start, ctx := time.Now(), locktest.Context(t)
	clients := make([]*locktest.Client, 50)
	var wg sync.WaitGroup
	for i := range clients {
		clients[i] = bed.Client()
		wg.Go(func() {
			if err := clients[i].Do(ctx, name, func(context.Context, *redlock.Lease) error { return nil }, long); err != nil {
				t.Error(err)
			}
		})
	}
	bed.AwaitWaiters(name, 50)
	bed.Do(nil, "pexpire", name, 1)
	wg.Wait()

	tries := 0
	for _, c := range clients {
		tries += c.Links[x].Count("acquire")
	}
	if polls := int(time.Since(start) / (180 * time.Millisecond)); tries > 50*(polls+20) {
		t.Fatalf("%d tries, in the time of %d polls", tries, polls)
	}
}

func TestOnlyTheFirstGoroutineOfAClientTalksToTheMasters(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Client()
	holder := take(t, c, name)
	const goroutines = 1000
	start, ctx := time.Now(), t.Context()
	var inside atomic.Int32
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			err := c.Do(ctx, name, func(context.Context, *redlock.Lease) error {
				if inside.Add(1) > 1 {
					t.Error("two holders")
				}
				inside.Add(-1)
				return nil
			}, long)
			if err != nil {
				t.Error(err)
			}
		})
	}
	eventually(t, "the first two in the queue", func() bool { return bed.Redis[0].ZCard(ctx, "redfence:queue:"+name).Val() == 2 })
	must(t, holder.Release(t.Context()))
	wg.Wait()

	// Each is put in the queue by the one before it, and tries once it is woken.
	polls := int(time.Since(start) / (180 * time.Millisecond))
	if tries := c.Links[0].Count("acquire"); tries > goroutines*3/2+polls {
		t.Fatalf("%d tries", tries)
	}
}

func TestWaiterForASetDoesNotStarve(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	ctx, stop := context.WithCancel(locktest.Context(t))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	for _, name := range []string{"a", "a", "b", "b"} {
		c := bed.Open()
		wg.Go(func() {
			for ctx.Err() == nil {
				_ = c.Do(ctx, name, func(context.Context, *redlock.Lease) error {
					time.Sleep(20 * time.Millisecond)
					return nil
				})
			}
		})
	}
	c := bed.Open()
	for range 10 {
		lease, err := c.AcquireAll(ctx, []string{"a", "b"})
		must(t, err)
		must(t, lease.Release(ctx))
	}
}

func TestHolderGetsAFreeNameThatAWaitingSetWants(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := holdOnAll(t, bed, "a")
	c := bed.Open()
	set := pending(t, func() (*redlock.Lease, error) { return c.AcquireAll(t.Context(), []string{"a", "b"}) })
	bed.AwaitWaiters("a", 1)

	b := obtain(t, bed.Open(), "b", long) // the holder of a needs this before it lets go
	must(t, b.Release(t.Context()))
	must(t, a.Release(t.Context()))
	lease, err := set()
	must(t, err)
	wantAbove(t, lease, b)
}

func TestSetStandsAsideForAHolderThatOneMasterDoesNotShow(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	holdOnAll(t, bed, "a")
	bed.Do([]int{0}, "del", "a")
	c := bed.Client()
	slow := c.Links[2].HoldReplies("peek")
	pending(t, func() (*redlock.Lease, error) { return c.AcquireAll(t.Context(), []string{"a", "b"}) })

	// One master has said free and one held. That must not end the standing aside.
	locktest.Await(t, "a peek", slow.Arrived())
	eventually(t, "two answers", func() bool { return c.Links[0].Count("peek") > 0 && c.Links[1].Count("peek") > 0 })
	tries := c.Links[1].Count("acquire")
	slow.Open()
	eventually(t, "more peeks", func() bool { return c.Links[1].Count("peek") >= 3 })
	if now := c.Links[1].Count("acquire"); now != tries {
		t.Fatalf("%d more tries while a was held", now-tries)
	}
}

func TestNextLocalWaiterThatGivesUpLeavesTheQueue(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	holder := holdOnAll(t, bed, name)
	c := bed.Client()
	first := waiting(t, c, long)
	bed.AwaitWaiters(name, 1)
	ctx, giveUp := context.WithCancel(t.Context())
	second := pending(t, func() (*redlock.Lease, error) { return c.Acquire(ctx, name) })
	bed.AwaitWaiters(name, 2)
	giveUp()
	_, err := second()
	wantErr(t, err, context.Canceled)
	// If the call that listed it is still out, the first waiter sends a leave for it too.
	eventually(t, "it to leave", func() bool { return c.Links[0].Count("leave") > 0 })
	bed.AwaitWaiters(name, 1)
	must(t, holder.Release(t.Context()))
	first()
}

func TestLocalLineNeedsNoWakeUps(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	bed.Do(nil, "acl", "setuser", "default", "resetchannels")
	c, ctx := bed.Open(), locktest.Context(t)
	var wg sync.WaitGroup
	for range 8 { // one poll for each grant would outlast the context
		wg.Go(func() {
			for range 30 {
				if err := c.Do(ctx, name, func(context.Context, *redlock.Lease) error { return nil }); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}
