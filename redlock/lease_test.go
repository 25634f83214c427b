package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestValidityIsTheTTLLessDrift(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 3).Open(redlock.WithDriftFactor(0.1))
	const validity = 54*time.Second - 2*time.Millisecond
	before := time.Now()
	until := take(t, c, name).Until()
	// Until may come early by a gap between the two clocks' readings.
	if until.After(time.Now().Add(validity)) || until.Before(before.Add(validity-time.Second)) {
		t.Fatalf("valid for %v, want %v", until.Sub(before), validity)
	}
}

func TestExtendLengthensAndNeverShortens(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	lease := take(t, bed.Open(), name, redlock.WithTTL(20*time.Second))
	must(t, lease.Extend(t.Context(), maxTTL))
	must(t, lease.Extend(t.Context(), time.Second))
	if local, remote := time.Until(lease.Until()), bed.Redis[0].PTTL(t.Context(), name).Val(); min(local, remote) < 30*time.Second {
		t.Fatalf("%v left here, and %v on the master", local, remote)
	}
}

func TestExtendRepeatsAfterARefill(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	lease, err := bed.Reaching(x, y).TryAcquireAll(t.Context(), []string{"a", "b"}, long)
	must(t, err)
	bed.Do([]int{y}, "del", "b")
	must(t, lease.Extend(t.Context(), maxTTL))
	if a, b := bed.Redis[y].Get(t.Context(), "a").Val(), bed.Redis[y].Get(t.Context(), "b").Val(); a != b {
		t.Fatalf("a is %q and b is %q", a, b)
	}
}

func TestLeaseOutlivesAnOutageShorterThanItsValidity(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 3).Reaching(x, y)
	lease := take(t, c, name)
	c.Links[y].Cut()
	wantErr(t, lease.Extend(t.Context(), maxTTL), redlock.ErrNoQuorum)
	must(t, lease.Context().Err())

	c.Links[y].Heal()
	eventually(t, "Extend to succeed", func() bool { return lease.Extend(t.Context(), maxTTL) == nil })
}

func TestRenewalIsRetriedAndOutlastsTheTTL(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 1).Client()
	c.Links[0].Drop("extend")
	lease := take(t, c, name, redlock.WithTTL(4*time.Second), redlock.WithAutoRenew())
	first, calls := lease.Until(), c.Links[0].Calls()
	eventually(t, "a renewal to fail", func() bool { return c.Links[0].Calls() > calls })
	c.Links[0].Heal()

	eventually(t, "the first validity to pass", func() bool { return time.Now().After(first) })
	must(t, lease.Release(t.Context()))
}

func TestLeaseDoesNotEndWithTheAcquireContext(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	type key struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "kept"))
	lease, err := bed.Open().Acquire(ctx, name, long)
	must(t, err)
	cancel()
	if lease.Context().Err() != nil || lease.Context().Value(key{}) != "kept" {
		t.Fatalf("the lease's context has error %v and value %v", lease.Context().Err(), lease.Context().Value(key{}))
	}

	must(t, lease.Release(ctx))
	must(t, lease.Release(ctx))
	wantErr(t, context.Cause(lease.Context()), context.Canceled)
	wantErr(t, lease.Extend(t.Context(), maxTTL), redlock.ErrLost)
	bed.AwaitHolding(name, 0)
}

func TestReleaseAfterExpiry(t *testing.T) {
	t.Parallel()
	lease := obtain(t, locktest.WarmBed(t, 3).Open(), name, redlock.WithTTL(300*time.Millisecond))
	locktest.Await(t, "the lease to end", lease.Context().Done())
	wantErr(t, lease.Release(t.Context()), redlock.ErrLost)
}

func TestReleaseDuringAnOutageIsRetried(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := bed.Reaching(x, y)
	lease := take(t, c, name)
	c.Links[x].Cut()
	c.Links[y].Cut()
	wantErr(t, lease.Release(t.Context()), redlock.ErrNoQuorum)
	c.Links[x].Heal()
	c.Links[y].Heal()
	bed.AwaitHolding(name, 0)
}

func TestDoReportsItsOwnErrorAndTheLoss(t *testing.T) {
	t.Parallel()
	own := errors.New("its own error")
	for when, wait := range map[string]bool{"at release": false, "by renewal": true} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			bed := locktest.WarmBed(t, 5)
			err := bed.Open().Do(t.Context(), name, func(ctx context.Context, _ *redlock.Lease) error {
				bed.AwaitHolding(name, 5)
				bed.Do(nil, "del", name)
				if wait {
					locktest.Await(t, "the loss", ctx.Done())
					wantErr(t, context.Cause(ctx), redlock.ErrLost, "deleted")
				}
				return own
			}, redlock.WithTTL(4*time.Second))
			wantErr(t, err, own)
			wantErr(t, err, redlock.ErrLost)
		})
	}
}

func TestDoReleasesWhenFnPanics(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 3).Open()
	defer func() {
		if got := recover(); got != "boom" {
			t.Fatalf("recovered %v", got)
		}
		take(t, c, name)
	}()
	_ = c.Do(t.Context(), name, func(context.Context, *redlock.Lease) error { panic("boom") }, long)
}

func TestMaxHoldEndsTheContextAndTheRenewal(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	err := bed.Open().Do(t.Context(), name, func(ctx context.Context, lease *redlock.Lease) error {
		locktest.Await(t, "the max hold", ctx.Done())
		wantAbove(t, obtain(t, bed.Open(), name), lease) // while fn still blocks
		return nil
	}, redlock.WithTTL(3*time.Second), redlock.WithMaxHold(100*time.Millisecond))
	wantErr(t, err, redlock.ErrLost, "max hold")
}

func TestDeadlineDuringAcquireThenCloseLeavesNoKey(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	c := bed.Client()
	for _, link := range c.Links {
		link.HoldReplies("acquire")
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := pending(t, func() (*redlock.Lease, error) { return c.Acquire(ctx, name, long) })
	bed.AwaitHolding(name, 5)
	cancel()
	_, err := result()
	wantErr(t, err, context.Canceled)
	wantErr(t, err, redlock.ErrNoQuorum, "no answer yet")

	closed := pending(t, func() (*redlock.Lease, error) { return nil, c.Close() })
	for _, link := range c.Links {
		link.Heal()
	}
	_, err = closed()
	if n := bed.Holding(name); err != nil || n > 0 {
		t.Fatalf("Close returned %v and left the key on %d masters", err, n)
	}
}

func TestCloseEndsLeasesAndWaits(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := bed.Open()
	lease := take(t, c, name, redlock.WithAutoRenew())
	take(t, bed.Open(), "busy")
	bed.AwaitHolding("busy", 3)
	result := pending(t, func() (*redlock.Lease, error) { return c.Acquire(t.Context(), "busy") })
	bed.AwaitWaiters("busy", 1)

	must(t, c.Close())
	_, err := result()
	wantErr(t, err, redlock.ErrClosed)
	wantErr(t, context.Cause(lease.Context()), redlock.ErrClosed)
	wantErr(t, lease.Release(t.Context()), redlock.ErrLost)
	wantErr(t, refused(t, c, name), redlock.ErrClosed)
	if n := bed.Holding(name); n > 0 {
		t.Fatalf("the key is left on %d masters", n)
	}
}

// Not parallel: it counts goroutines.
func TestRenewingLeasesLeaveNothingBehind(t *testing.T) {
	bed := locktest.WarmBed(t, 3)
	before := runtime.NumGoroutine()
	// A fast clock brings renewals soon, while the keys would last for a minute.
	c := bed.Client(redlock.WithClock(clock.NewSkewed(20)))
	for _, link := range c.Links {
		link.HoldReplies("extend")
	}
	leases := make([]*redlock.Lease, 1000)
	for i := range leases {
		leases[i] = obtain(t, c, fmt.Sprint(name, i), long, redlock.WithAutoRenew())
		if i == 0 {
			eventually(t, "a renewal to be under way", func() bool { return c.Links[x].Count("extend") > 0 })
			for _, link := range c.Links {
				time.AfterFunc(10*time.Millisecond, link.Heal)
			}
			_ = leases[0].Release(t.Context())
		}
	}
	eventually(t, "few goroutines", func() bool { return runtime.NumGoroutine() < before+100 })

	for i, lease := range leases {
		if i == len(leases)/2 {
			c.Links[x].Cut()
			c.Links[y].Cut()
		}
		_ = lease.Release(t.Context()) // lost, or without a quorum, for some
	}
	c.Links[x].Heal()
	c.Links[y].Heal()
	must(t, c.Close())
	for i := range bed.Group {
		if keys := bed.Locks(i); len(keys) > 0 {
			t.Fatalf("%d keys were left, or renewed after their release", len(keys))
		}
	}
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestMeetingOnesOwnKeyDoesNotMakeItsReleaseLookLost(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 1).Client()
	lease, err := c.TryAcquireAll(t.Context(), []string{"a", "b"}, long)
	must(t, err)
	slow := c.Links[0].Hold("release")
	released := pending(t, func() (*redlock.Lease, error) { return nil, lease.Release(t.Context()) })
	locktest.Await(t, "the release", slow.Arrived())
	for range 2 { // the second would follow a release that the first brought about
		wantErr(t, refused(t, c, "b"), redlock.ErrHeld)
	}
	slow.Open()
	_, err = released()
	must(t, err)
}
