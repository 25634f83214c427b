package redlock_test

// Each test here plays the history that breaks the lock without one rule.
// `make mutants` takes each rule out and checks that its test then fails.

import (
	"testing"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

// The three masters.
const x, y, z = 0, 1, 2

func TestRuleConfirm(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Raise(x, name, 5)

	a := comeAndGo(t, bed.Reaching(x, y))
	wantAbove(t, comeAndGo(t, bed.Reaching(y, z)), a)
}

// lateConfirm has A's keys vanish before its Confirm, and B get A's candidate
// as its token. Then it calls before, and lets the Confirm through.
func lateConfirm(t *testing.T, before func(a *locktest.Client)) {
	bed := locktest.WarmBed(t, 3)
	bed.Raise(x, name, 5)
	bed.Raise(z, name, 5)

	a := bed.Reaching(x, y)
	confirm := a.Links[y].Hold("confirm")
	result := waiting(t, a, long)
	locktest.Await(t, "A's Confirm", confirm.Arrived())
	bed.Do(nil, "del", name)
	b := comeAndGo(t, bed.Reaching(y, z))

	before(a)
	confirm.Open()
	if token := result().Token(); token == b.Token() {
		t.Fatalf("A and B both have token %d", token)
	}
}

func TestRuleConfirmChecksTheKey(t *testing.T) {
	t.Parallel()
	lateConfirm(t, func(*locktest.Client) {})
}

func TestRuleConfirmChecksTheStoredVote(t *testing.T) {
	t.Parallel()
	lateConfirm(t, func(a *locktest.Client) { a.Links[y].Repeat("acquire") })
}

func TestRuleRepeatedAcquireChangesNothing(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := bed.Reaching(x, y)
	lease := take(t, a, name, redlock.WithTTL(20*time.Second))
	must(t, lease.Extend(t.Context(), maxTTL))

	a.Links[x].Repeat("acquire")
	bed.Elapse(21 * time.Second)
	wantErr(t, refused(t, bed.Reaching(x, z), name), redlock.ErrHeld)
}

func TestRuleEveryAttemptHasANewID(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := bed.Reaching(x, y)
	bed.Do([]int{y}, "set", name, "another")
	wantErr(t, refused(t, a, name), redlock.ErrHeld)
	bed.Do([]int{y}, "del", name)
	take(t, a, name)

	a.Links[x].Repeat("yield")
	wantErr(t, refused(t, bed.Reaching(x, z), name, redlock.WithOwner("B")), redlock.ErrHeld)
}

func TestRuleRestartedMasterSitsOut(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	take(t, bed.Reaching(x, y), name)

	bed.Restart(x)
	wantErr(t, refused(t, bed.Reaching(x, z), name), redlock.ErrNoQuorum, "sits out for another")
}

func TestRuleExtendKeepsToTheMaxTTL(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := take(t, bed.Reaching(x, y), name)
	err := a.Extend(t.Context(), 10*maxTTL)

	bed.Restart(x)
	b := bed.Reaching(x, z)
	locktest.AwaitState(t, b.Client, redlock.SittingOut, x)
	bed.Elapse(pastSitOut)
	take(t, b, name)
	if left := time.Until(a.Until()) - pastSitOut; left > 0 {
		t.Fatalf("B holds while A has %v left", left)
	}
	wantErr(t, err, redlock.ErrConfig, "max TTL")
}

func TestRuleFewVotersNeedTheClock(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	var a *redlock.Lease
	for c, i := bed.Reaching(x, y), 0; i < 5; i++ {
		a = comeAndGo(t, c)
	}

	bed.Restart(x)
	b := bed.Reaching(x, z)
	locktest.AwaitState(t, b.Client, redlock.SittingOut, x)
	bed.Elapse(pastSitOut)
	wantAbove(t, take(t, b, name), a)
}

func TestRuleAdmitChecksSince(t *testing.T) {
	t.Parallel()
	bed := locktest.Format1Bed(t, 3)
	bed.Restart(x)
	healer := bed.Client()
	locktest.AwaitState(t, healer.Client, redlock.SittingOut, x)
	bed.Elapse(pastSitOut)
	locktest.AwaitState(t, healer.Client, redlock.Voting, x)
	take(t, bed.Reaching(x, y), name)

	bed.Do([]int{x}, "flushall")
	healer.Links[x].Repeat("admit")
	wantErr(t, refused(t, bed.Reaching(x, z), name), redlock.ErrNoQuorum)
}

func TestRuleSurveyFollowsTheAgeRead(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	b := bed.Client()
	age := b.Links[x].Hold("hello")
	result := pending(t, func() (*redlock.Lease, error) { return b.TryAcquire(t.Context(), name) })
	eventually(t, "B to hear Y and Z", func() bool { return b.Links[y].Count("hello") > 0 && b.Links[z].Count("hello") > 0 })

	take(t, bed.Reaching(x, y), name)
	bed.Do([]int{x}, "flushall")
	age.Open()
	_, err := result()
	wantErr(t, err, redlock.ErrNoQuorum)
}

func TestRuleFirstAcquireWaitsForVoters(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	// A client stops halfway through the cold start, with only X admitted.
	first := bed.Client(redlock.WithFormat1())
	first.Links[y].Drop("admit")
	first.Links[z].Drop("admit")
	wantErr(t, refused(t, first, name), redlock.ErrNoQuorum)
	must(t, first.Close())

	take(t, bed.Client(), name)
}

func TestRuleExtendNeedsTheOldValidity(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	asleep := clock.NewSkewed(1)
	a := bed.Client(redlock.WithClock(stoppedTimers{asleep}))
	a.Links[z].Cut()
	lease := take(t, a, name, redlock.WithTTL(20*time.Second))
	gates := []*locktest.Gate{a.Links[x].Hold("extend"), a.Links[y].Hold("extend")}
	result := pending(t, func() (*redlock.Lease, error) { return nil, lease.Extend(t.Context(), maxTTL) })
	for _, gate := range gates {
		locktest.Await(t, "A's Extend", gate.Arrived())
	}

	asleep.Suspend(21 * time.Second)
	bed.Elapse(21 * time.Second)
	comeAndGo(t, bed.Reaching(x, y))
	for _, gate := range gates {
		gate.OpenTwice()
	}
	_, err := result()
	wantErr(t, err, redlock.ErrLost)
}

func TestRuleReleaseFollowsAcquire(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := bed.Client()
	locktest.AwaitState(t, a.Client, redlock.Voting, x, y, z)
	slow := a.Links[z].Hold("acquire")
	lease := take(t, a, name)
	locktest.Await(t, "the slow Acquire", slow.Arrived())
	must(t, lease.Release(t.Context()))

	// A later call overtakes the slow one, as the Release could have.
	_, _ = a.Inspect(t.Context(), "another")
	eventually(t, "the later call to reach Z", func() bool { return a.Links[z].Count("inspect") > 0 })
	slow.Open()
	must(t, a.Close())
	if keys := bed.Locks(z); len(keys) > 0 {
		t.Fatalf("Z still has %q", keys)
	}
}

func TestRuleRefillDoesNotCount(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	lease := take(t, bed.Reaching(x, y), name)
	bed.Do(nil, "del", name)
	comeAndGo(t, bed.Reaching(x, y))

	wantErr(t, lease.Extend(t.Context(), maxTTL), redlock.ErrLost)
	bed.AwaitHolding(name, 0)
}

func TestRuleValidityCountsFromTheRequest(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	slow := clock.NewSkewed(1)
	a := bed.Client(redlock.WithClock(slow))
	reply := a.Links[0].HoldReplies("acquire")
	result := pending(t, func() (*redlock.Lease, error) { return a.TryAcquire(t.Context(), name, long) })
	locktest.Await(t, "the reply", reply.Arrived())

	slow.Suspend(maxTTL)
	reply.Open()
	_, err := result()
	wantErr(t, err, redlock.ErrNoQuorum, "too long for a TTL")
	bed.AwaitHolding(name, 0)
}

func TestRuleReleaseChecksTheKey(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := bed.Client()
	lease := take(t, a, name)
	bed.AwaitHolding(name, 3)
	bed.Elapse(pastSitOut)
	take(t, bed.Client(), name)
	bed.AwaitHolding(name, 3)

	wantErr(t, lease.Release(t.Context()), redlock.ErrLost)
	must(t, a.Close())
	if n := bed.Holding(name); n != 3 {
		t.Fatalf("B's key is left on %d masters", n)
	}
}

// The script has one path for a lone name on a master that has granted before,
// and another for the rest.
func TestRuleEveryPathKeepsToTheFloorAndSitsOut(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{name}, {name, "other"}} {
		bed := locktest.WarmBed(t, 1)
		c := bed.Open()
		floor := comeAndGo(t, c).Token() + 100
		bed.Do(nil, "hset", "redfence:state", "floor", int64(floor))
		lease, err := c.TryAcquireAll(t.Context(), names)
		must(t, err)
		if lease.Token() <= floor {
			t.Fatalf("%v: token %d is not above the floor %d", names, lease.Token(), floor)
		}
		must(t, lease.Release(t.Context()))

		bed.Do(nil, "hset", "redfence:state", "run_id", "of the process before")
		_, err = c.TryAcquireAll(t.Context(), names)
		wantErr(t, err, redlock.ErrNoQuorum, "sits out")
	}
}
