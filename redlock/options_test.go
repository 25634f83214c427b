package redlock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestMaxWaitBoundsTheWaitAndNotTheWork(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := bed.Open(redlock.WithNodeTimeout(time.Hour))
	const wait = 2 * time.Second
	eventually(t, "a grant within the wait", func() bool {
		return !errors.Is(c.Do(t.Context(), name, func(ctx context.Context, _ *redlock.Lease) error {
			for _, d := range []time.Duration{0, wait} {
				_, err := c.Acquire(t.Context(), name, redlock.WithMaxWait(d))
				if !errors.Is(err, redlock.ErrHeld) && !errors.Is(err, redlock.ErrNoQuorum) || errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("after %v: %v", d, err)
				}
			}
			must(t, ctx.Err())
			return nil
		}, redlock.WithMaxWait(wait), long), redlock.ErrNoQuorum)
	})

	must(t, errors.Join(bed.Group[x].Pause(), bed.Group[y].Pause()))
	for _, d := range []time.Duration{1, 50 * time.Millisecond} {
		_, err := c.Acquire(locktest.Context(t), name, redlock.WithMaxWait(d))
		wantErr(t, err, redlock.ErrNoQuorum)
	}
}

func TestMinHoldOutlastsTheCallAndTheClient(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	for i, ttl := range []time.Duration{10 * time.Second, maxTTL} {
		c, name := bed.Open(), []string{"short", "long"}[i]
		must(t, c.Do(t.Context(), name, func(context.Context, *redlock.Lease) error { return nil }, redlock.WithTTL(ttl), redlock.WithMinHold(45*time.Second)))
		must(t, c.Close())
		if left := bed.Redis[x].PTTL(t.Context(), name).Val(); left < 15*time.Second || left > 46*time.Second {
			t.Fatalf("with a TTL of %v, the key has %v left", ttl, left)
		}
		wantErr(t, refused(t, bed.Open(), name), redlock.ErrHeld)
	}
	wantErr(t, refused(t, bed.Open(), name, redlock.WithMinHold(2*maxTTL)), redlock.ErrConfig, "min hold")

	// A job that has outlasted its min hold frees the name as any other.
	c := bed.Open()
	lease := take(t, c, name, redlock.WithMinHold(time.Nanosecond))
	must(t, lease.Release(t.Context()))
	take(t, c, name)
}

func TestShutdownLetsEachDoReturn(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c, rival := bed.Open(), bed.Open()
	plain := take(t, c, "plain")
	working, down := make(chan struct{}), make(chan error, 1)
	go func() {
		<-working
		down <- c.Shutdown(t.Context())
	}()
	must(t, c.Do(t.Context(), name, func(ctx context.Context, lease *redlock.Lease) error {
		close(working)
		locktest.Await(t, "the context to end", ctx.Done())
		wantErr(t, context.Cause(ctx), redlock.ErrClosed)
		locktest.Await(t, "the other context to end", plain.Context().Done())
		wantErr(t, refused(t, c, "new"), redlock.ErrClosed)
		wantErr(t, refused(t, rival, name), redlock.ErrHeld)
		return errors.Join(lease.Err(), lease.Extend(t.Context(), maxTTL))
	}, long))
	must(t, locktest.Await(t, "Shutdown", down))
	if bed.Holding(name)+bed.Holding("plain") > 0 {
		t.Fatal("keys are left")
	}
}

func TestShutdownEndsWithItsContext(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Open()
	wantErr(t, c.Do(t.Context(), name, func(ctx context.Context, _ *redlock.Lease) error {
		wantErr(t, c.Shutdown(ctx), context.Canceled)
		wantErr(t, refused(t, bed.Open(), name), redlock.ErrHeld)
		return nil
	}, long), redlock.ErrClosed)
	bed.AwaitHolding(name, 0)
}

func TestDeniedIsANoQuorumThatWaitingDoesNotMend(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Do([]int{x, y}, "acl", "setuser", "default", "-hincrby")
	err := refused(t, bed.Open(), name)
	wantErr(t, err, redlock.ErrDenied)
	wantErr(t, err, redlock.ErrNoQuorum)

	bed.Kill(x, y)
	if err := refused(t, bed.Open(), name); errors.Is(err, redlock.ErrDenied) {
		t.Fatal(err)
	}
}
