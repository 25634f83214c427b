package redlocktest_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

func TestLeaseHasItsTokenAndIsLostOnDemand(t *testing.T) {
	for _, c := range []struct {
		token fencing.Token
		opt   redlock.LockOption
	}{
		{1, redlock.WithTTL(time.Hour)},
		{42, redlock.WithShared()},
		{43, redlock.WithPermits(3)},
		{44, redlock.WithMinHold(time.Minute)},
		{wire.MaxToken - 1, redlock.WithAutoRenew()},
	} {
		test := func(t *testing.T) {
			lease, lose := redlocktest.NewLease(t, "job", c.token, c.opt)
			if lease.Token() != c.token {
				t.Fatalf("the token is %d", lease.Token())
			}
			locktest.Must(t, lease.Extend(t.Context(), time.Minute))
			locktest.Must(t, lease.Context().Err())

			lose()
			lose()
			locktest.WantErr(t, context.Cause(lease.Context()), redlock.ErrLost)
			locktest.WantErr(t, lease.Err(), redlock.ErrLost)
			if lease.Until().After(time.Now()) {
				t.Fatalf("a lost lease is valid until %v", lease.Until())
			}
			locktest.WantErr(t, lease.Extend(t.Context(), time.Minute), redlock.ErrLost)
			locktest.WantErr(t, lease.Release(t.Context()), redlock.ErrLost)
		}
		t.Run(c.token.String(), test)
		t.Run(c.token.String()+" in synctest", func(t *testing.T) { synctest.Test(t, test) })
	}
}

func TestLeaseFollowsSynctestsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		renewed, lose := redlocktest.NewLease(t, "job", 7, redlock.WithAutoRenew())
		plain, _ := redlocktest.NewLease(t, "job", 8)
		locktest.Must(t, plain.Extend(t.Context(), time.Minute))

		<-plain.Context().Done()
		if took := time.Since(start); took < 59*time.Second || took > time.Minute {
			t.Fatalf("a lease of a minute ended after %v", took)
		}
		locktest.WantErr(t, plain.Err(), redlock.ErrLost, "ran out")
		locktest.Must(t, renewed.Err())
		locktest.Must(t, renewed.Release(t.Context()))
		lose()
		locktest.WantErr(t, renewed.Err(), redlock.ErrLost, "released")
	})
}

// A failing test keeps what it was failed with.
type failing struct {
	*testing.T
	said chan string
}

func (f failing) Fatal(args ...any) {
	f.said <- fmt.Sprint(args...)
	runtime.Goexit()
}

func TestLeaseThatCannotBeFailsTheTest(t *testing.T) {
	for _, c := range []struct {
		name  string
		token fencing.Token
		want  string
	}{{"job", 0, "a token is from 1"}, {"job", wire.MaxToken, "a token is from 1"}, {"", 1, "name"}} {
		f := failing{t, make(chan string, 1)}
		go func() {
			defer close(f.said)
			redlocktest.NewLease(f, c.name, c.token)
		}()
		if said := <-f.said; !strings.Contains(said, c.want) {
			t.Errorf("name %q with token %d: got %q", c.name, c.token, said)
		}
	}
}
