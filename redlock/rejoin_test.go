package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestLostStateNeverGivesTwoHolders(t *testing.T) {
	t.Parallel()
	for how, lose := range map[string]func(*testing.T, *locktest.Bed){
		"restarts empty": func(_ *testing.T, bed *locktest.Bed) { bed.Restart(2) },
		"is flushed":     func(_ *testing.T, bed *locktest.Bed) { bed.Do([]int{2}, "flushall") },
		"restarts from an old snapshot": func(t *testing.T, bed *locktest.Bed) {
			bed.Kill(2)
			must(t, bed.Group[2].Start())
		},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			bed := locktest.WarmBed(t, 5)
			bed.Do([]int{2}, "save")
			a := take(t, bed.Reaching(0, 1, 2), name)
			lose(t, bed)

			b := bed.Reaching(2, 3, 4)
			wantErr(t, refused(t, b, name), redlock.ErrNoQuorum)
			bed.Elapse(maxTTL / 2)
			wantErr(t, refused(t, b, name), redlock.ErrNoQuorum)
			bed.Elapse(pastSitOut - maxTTL/2)
			wantAbove(t, take(t, b, name), a)
		})
	}
}

func TestMasterRejoinsByItselfAfterTheMaxTTL(t *testing.T) {
	t.Parallel()
	const short = time.Second
	bed := locktest.NewBed(t, 3)
	seen := &events{}
	c := bed.Open(redlock.WithMaxTTL(short), redlock.WithObserver(seen), redlock.WithFormat1())
	obtain(t, c, name)

	restarted := time.Now()
	bed.Restart(x)
	locktest.AwaitState(t, c, redlock.SittingOut, x)
	eventually(t, "the observer", func() bool { return seen.satOut(bed.Addrs()[x]) })
	eventually(t, "X to vote, with no further call", func() bool { return seen.state(bed.Addrs()[x]) == redlock.Voting })
	if out := time.Since(restarted); out < short {
		t.Fatalf("X sat out for only %v", out)
	}
}

func TestRenewingHolderSurvivesARollingRestart(t *testing.T) {
	t.Parallel()
	bed := locktest.Format1Bed(t, 5)
	a := bed.Open()
	lease := take(t, a, name, redlock.WithTTL(3*time.Second), redlock.WithAutoRenew())
	rival, stop := context.WithCancel(t.Context())
	b := bed.Open()
	result := pending(t, func() (*redlock.Lease, error) {
		return b.Acquire(rival, name, redlock.WithRetryInterval(20*time.Millisecond))
	})

	for i := range bed.Group {
		bed.Restart(i)
		locktest.AwaitState(t, a, redlock.SittingOut, i)
		bed.Do([]int{i}, "hincrby", "redfence:state", "since", -pastSitOut.Microseconds())
		locktest.AwaitState(t, a, redlock.Voting, i)
		// A real sit-out leaves time for at least three renewals.
		eventually(t, "the refill", func() bool {
			return bed.Redis[i].Exists(t.Context(), "redfence:token:"+attemptOf(t, bed, (i+1)%5)).Val() == 1
		})
	}
	must(t, lease.Extend(t.Context(), 3*time.Second))
	stop()
	_, err := result()
	wantErr(t, err, context.Canceled)
}

func attemptOf(t *testing.T, bed *locktest.Bed, i int) string {
	return bed.Redis[i].GetRange(t.Context(), name, 0, 31).Val()
}

func TestTokensRiseAfterEveryMasterWasWiped(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	old := bed.Open()
	before := comeAndGo(t, old)
	must(t, old.Close())

	bed.Restart(x, y, z)
	wantAbove(t, take(t, bed.Open(), name), before)
}

func TestFiftyClientsStartOnEmptyMasters(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 5)
	var wg sync.WaitGroup
	ctx := locktest.Context(t) // shorter than the sit-out that a failed cold start would cost
	for i := range 50 {
		c := bed.Open()
		wg.Go(func() {
			if _, err := c.Acquire(ctx, fmt.Sprint(name, i), long); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	locktest.AwaitState(t, bed.Open(), redlock.Voting, 0, 1, 2, 3, 4)
}

func TestStrictColdStartWaits(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	c := bed.Open(redlock.WithStrictColdStart())
	wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "sits out for another")
	bed.Elapse(pastSitOut)
	take(t, c, name)
}

func TestSitOutFollowsTheLongestTTLHeard(t *testing.T) {
	t.Parallel()
	bed := locktest.Format1Bed(t, 3)
	take(t, bed.Open(redlock.WithMaxTTL(time.Hour)), name, redlock.WithTTL(time.Hour))
	bed.AwaitHolding(name, 3)
	bed.Restart(x)
	c := bed.Open()
	locktest.AwaitState(t, c, redlock.SittingOut, x)

	bed.Elapse(pastSitOut)
	if statuses, err := c.Status(t.Context()); err != nil || statuses[x].Left < 50*time.Minute {
		t.Fatalf("got %+v, %v; want X out for most of an hour", statuses, err)
	}
}

func TestSitOutRestartsWhenTheClockStepsBack(t *testing.T) {
	t.Parallel()
	bed := locktest.Format1Bed(t, 3)
	bed.Do([]int{x}, "hset", "redfence:state", "since", time.Now().Add(time.Hour).UnixMicro())
	c := bed.Open()
	locktest.AwaitState(t, c, redlock.SittingOut, x)
	bed.Elapse(pastSitOut)
	locktest.AwaitState(t, c, redlock.Voting, x)
}

func TestShortLivedClientCarriesADueRejoinThrough(t *testing.T) {
	t.Parallel()
	bed := locktest.Format1Bed(t, 3)
	bed.Restart(x)
	for range 2 {
		bed.Elapse(pastSitOut)
		c := bed.Open()
		comeAndGo(t, c)
		must(t, c.Close())
	}
	if bed.Redis[x].HExists(t.Context(), "redfence:state", "since").Val() {
		t.Fatal("X still sits out")
	}
}

func TestTrustedPersistence(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3, "--appendonly", "yes", "--appendfsync", "always", "--rename-command", "INFO", "")
	wantErr(t, refused(t, bed.Open(), name), redlock.ErrNoQuorum, "WithTrustedPersistence", "appendfsync always")

	c := bed.Open(redlock.WithTrustedPersistence(), redlock.WithFormat1())
	take(t, c, name)
	bed.AwaitHolding(name, 3)
	bed.Kill(x, y, z)
	must(t, errors.Join(bed.Group[x].Start(), bed.Group[y].Start()))
	bed.Restart(z)

	locktest.AwaitState(t, c, redlock.Voting, x, y)
	locktest.AwaitState(t, c, redlock.SittingOut, z)
	wantErr(t, refused(t, c, name), redlock.ErrHeld)
}

func TestClientThatStartsDuringAnothersColdStart(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	c := bed.Client()
	gates := []*locktest.Gate{c.Links[x].HoldReplies("hello"), c.Links[y].HoldReplies("hello"), c.Links[z].Hold("hello")}
	result := pending(t, func() (*redlock.Lease, error) { return c.TryAcquire(t.Context(), "other") })
	for _, gate := range gates {
		locktest.Await(t, "the first call", gate.Arrived())
	}

	// X and Y have said that they sit out. Z will say that the group is not new.
	holdOnAll(t, bed, name)
	for _, gate := range gates {
		gate.Open()
	}
	_, err := result()
	must(t, err)
}
