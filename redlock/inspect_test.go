package redlock_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestInspect(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	c := bed.Open()
	key := func(attempt, vote int) string { return fmt.Sprintf("%032d:%d:owner", attempt, vote) }
	for _, test := range []struct {
		what string
		keys []string
		want redlock.Holder
		err  error
	}{
		{"free", nil, redlock.Holder{}, redlock.ErrNotHeld},
		{"a minority", []string{key(1, 5), key(1, 5), key(2, 5)}, redlock.Holder{}, redlock.ErrNotHeld},
		{"a loser beside it", []string{key(2, 9), key(2, 9), key(1, 5), key(1, 5), key(1, 5)}, redlock.Holder{Owner: "owner", Token: 5, Settled: true}, nil},
		{"a higher vote", []string{key(1, 5), key(1, 5), key(1, 5), key(1, 7)}, redlock.Holder{Owner: "owner", Token: 5}, nil},
		{"no agreement", []string{key(1, 5), key(1, 6), key(1, 7)}, redlock.Holder{Owner: "owner"}, nil},
		{"another program", []string{"v", "v", "v"}, redlock.Holder{Foreign: true}, nil},
	} {
		for i, value := range test.keys {
			bed.Do([]int{i}, "set", test.what, value, "px", 60000)
		}
		got, err := c.Inspect(t.Context(), test.what)
		wantErr(t, err, test.err)
		if test.want.Left = got.Left; got != test.want || err == nil && got.Left <= 0 {
			t.Errorf("%s: got %+v, want %+v", test.what, got, test.want)
		}
	}
}

func TestInspectFindsTheTokenOfARenewedLeaseAmongOtherVotes(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Raise(z, name, 100)
	a := bed.Client()
	late := a.Links[z].HoldReplies("acquire")
	lease := take(t, a, name)
	late.Open()
	bed.AwaitHolding(name, 3)
	bed.Kill(x)
	must(t, lease.Extend(t.Context(), maxTTL))

	if got, err := bed.Open().Inspect(t.Context(), name); err != nil || got.Token != lease.Token() || !got.Settled {
		t.Fatalf("got %+v, %v; want token %d", got, err, lease.Token())
	}
}

func TestObserverHearsGrantsRefusalsAndLosses(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	seen := &events{}
	c := bed.Client(redlock.WithObserver(seen))
	c.Links[z].Cut()
	comeAndGo(t, c)
	bed.Raise(x, name, 5)
	lease := take(t, c, name)
	wantErr(t, refused(t, c, name), redlock.ErrHeld)
	bed.Do(nil, "del", name)
	wantErr(t, lease.Release(t.Context()), redlock.ErrLost)
	must(t, c.Close())

	a, l := seen.acquires, seen.leases
	if len(a) != 3 || a[0].Rounds != 1 || a[1].Rounds != 2 || a[1].Votes != 2 || a[1].Token != lease.Token() || a[2].Err == nil {
		t.Errorf("acquires: %+v", a)
	}
	if len(l) != 2 || l[0].Err != nil || l[1].Err == nil {
		t.Errorf("leases: %+v", l)
	}
	if seen.state(bed.Addrs()[x]) != redlock.Voting || seen.state(bed.Addrs()[z]) != redlock.Down {
		t.Errorf("masters: %+v", seen.masters)
	}
}

func TestCloseEndsAnInspectThatHangs(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Client(redlock.WithNodeTimeout(time.Hour))
	lease := take(t, c, name, long)
	gate := c.Links[0].Hold("inspect")
	inspected := make(chan error)
	go func() {
		_, err := c.Inspect(t.Context(), "other")
		inspected <- err
	}()
	locktest.Await(t, "the call", gate.Arrived())
	go func() { _ = c.Close() }()
	wantErr(t, locktest.Await(t, "Inspect", inspected), redlock.ErrClosed)
	locktest.Await(t, "the lease's end", lease.Context().Done())
	gate.Open()
}
