package redlock_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func detach(t *testing.T, lease *redlock.Lease) string {
	t.Helper()
	handle, err := lease.Detach()
	must(t, err)
	return handle
}

func TestHeirPassesTheWaiters(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	for kind, option := range map[string]redlock.LockOption{"lock": {}, "reader": shared, "permit": redlock.WithPermits(1)} {
		a, name := bed.Open(), "odd \n'\xff"+kind
		giver := take(t, a, name, option, redlock.WithOwner("deploy"))
		bed.AwaitHolding(giver.Names()[0], 3)
		b := bed.Open()
		waiter := pending(t, func() (*redlock.Lease, error) { return b.Acquire(t.Context(), giver.Names()[0]) })
		bed.AwaitWaiters(giver.Names()[0], 1)

		handle := detach(t, giver)
		must(t, errors.Join(giver.Release(t.Context()), a.Close()))
		wantErr(t, giver.Err(), redlock.ErrLost)
		if !regexp.MustCompile(`^\w[\w-]*$`).MatchString(handle) || giver.Context().Err() == nil {
			t.Fatalf("the handle is %q", handle)
		}

		heir, err := bed.Open().Adopt(t.Context(), " "+handle+"\r\n")
		must(t, err)
		wantAbove(t, heir, giver)
		if !slices.Equal(heir.Names(), giver.Names()) || heir.Shared() != giver.Shared() || heir.TTL() != giver.TTL() {
			t.Fatalf("%s: the heir has %q", kind, heir.Names())
		}
		_, err = bed.Open().Adopt(t.Context(), handle)
		wantErr(t, err, redlock.ErrLost)
		must(t, errors.Join(heir.Extend(t.Context(), maxTTL), heir.Release(t.Context())))
		next, err := waiter()
		must(t, err)
		wantAbove(t, next, heir)

		must(t, next.Release(t.Context()))
		_, err = bed.Open().Adopt(t.Context(), handle)
		wantErr(t, err, redlock.ErrLost)
	}
}

func TestOfTwoHeirsOneSucceeds(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	a, b := bed.Open(), bed.Open()
	for range 10 {
		giver, err := a.AcquireAll(locktest.Context(t), []string{name, "other"}, long)
		must(t, err)
		bed.AwaitHolding(name, 5)
		handle := detach(t, giver)
		first := pending(t, func() (*redlock.Lease, error) { return a.Adopt(t.Context(), handle) })
		heir, err := b.Adopt(t.Context(), handle)
		if other, otherErr := first(); err != nil {
			must(t, otherErr)
			heir = other
		} else {
			err = otherErr
		}
		wantErr(t, err, redlock.ErrLost)
		must(t, heir.Release(t.Context()))
		bed.Do(nil, "del", name, "other") // a master that the heir missed keeps the giver's keys
	}
}

func TestHandleOfALeaseThatIsOverOrOfAnotherGroup(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := bed.Open()
	lease := take(t, c, name)
	bed.AwaitHolding(name, 3)
	handle := detach(t, lease)
	_, err := lease.Detach()
	wantErr(t, err, redlock.ErrLost)

	for _, damaged := range []string{"", "job", handle[:len(handle)-1], handle + "A", handle[:10] + "." + handle[11:]} {
		_, err := c.Adopt(t.Context(), damaged)
		wantErr(t, err, redlock.ErrConfig, "handle")
	}
	_, err = bed.Open(redlock.WithPrefix("other:")).Adopt(t.Context(), handle)
	wantErr(t, err, redlock.ErrConfig, "prefix")

	bed.Elapse(pastSitOut)
	_, err = c.Adopt(t.Context(), handle)
	wantErr(t, err, redlock.ErrLost)
	bed.AwaitHolding(name, 0)
}

func TestDetachInsideDo(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	var handle string
	must(t, bed.Open().Do(t.Context(), name, func(_ context.Context, lease *redlock.Lease) error {
		handle = detach(t, lease)
		return nil
	}, long))
	heir, err := bed.Open().Adopt(t.Context(), handle, redlock.WithTTL(30*time.Second), redlock.WithOwner("worker"))
	must(t, err)
	if h, err := bed.Open().Inspect(t.Context(), name); err != nil || h.Owner != "worker" || heir.TTL() != 30*time.Second || h.Since.IsZero() {
		t.Fatalf("got %+v, %v", h, err)
	}
}

func TestAdoptThatTriesOnceLeavesTheHandleGood(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	heir := bed.Client()
	giver := take(t, heir, name)
	bed.AwaitHolding(name, 3)
	handle := detach(t, giver)
	heir.Links[y].Cut()
	heir.Links[z].Cut()
	_, err := heir.Adopt(locktest.Context(t), handle, redlock.WithMaxWait(0))
	if wantErr(t, err, redlock.ErrNoQuorum); errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	heir.Links[y].Heal()
	lease, err := heir.Adopt(locktest.Context(t), handle)
	must(t, err)
	wantAbove(t, lease, giver)
}
