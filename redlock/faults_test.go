package redlock_test

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

// Not parallel: it counts goroutines.
func TestCyclesGoOnWhileOneMasterIsFrozenAndOneDead(t *testing.T) {
	bed := locktest.WarmBed(t, 5)
	// A call that waited for the frozen master would outlast the test.
	c := bed.Open(redlock.WithNodeTimeout(time.Hour))
	comeAndGo(t, c)
	before := runtime.NumGoroutine()
	must(t, bed.Group[0].Pause())
	bed.Kill(1)

	ctx := locktest.Context(t)
	for i := range 200 {
		lease := take(t, c, fmt.Sprint(name, i%50))
		must(t, lease.Extend(ctx, maxTTL))
		must(t, lease.Release(ctx))
	}
	if grown := runtime.NumGoroutine() - before; grown > 60 {
		t.Errorf("%d more goroutines", grown)
	}
	must(t, bed.Group[0].Resume())
	bed.Restart(1)
	if sockets := strings.Count(bed.Redis[0].ClientList(ctx).Val(), "\n"); sockets > 12 {
		t.Errorf("%d connections to the frozen master", sockets)
	}
	must(t, c.Close())
	if keys := bed.Locks(0); len(keys) > 0 {
		t.Fatalf("the thawed master has %q", keys)
	}
}

func TestRequestThatTimedOutIsUndoneAfterTheThaw(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	seen := &events{}
	c := bed.Open(redlock.WithNodeTimeout(time.Second), redlock.WithObserver(seen))
	locktest.AwaitState(t, c, redlock.Voting, x, y, z)
	must(t, bed.Group[z].Pause())
	_ = obtain(t, c, name, long).Release(t.Context()) // on a busy machine X or Y may time out too
	eventually(t, "Z to time out", func() bool { return seen.state(bed.Addrs()[z]) == redlock.Down })

	must(t, bed.Group[z].Resume())
	locktest.AwaitState(t, c, redlock.Voting, z)
	bed.AwaitHolding(name, 0)
}

func TestTimeoutHoldsForAClientThatIgnoresDeadlines(t *testing.T) {
	t.Parallel()
	c := locktest.WarmBed(t, 1).Client(redlock.WithNodeTimeout(50 * time.Millisecond))
	c.Links[0].Hold("")
	wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "no answer within 50ms")
}

func TestMastersThatReturnAreUsed(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 5)
	bed.Kill(0, 1, 2)
	c := bed.Open()
	wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "connection refused")
	result := waiting(t, c, long)

	bed.Restart(2)
	must(t, result().Release(t.Context()))
	comeAndGo(t, bed.Open())

	bed.Restart(0, 1)
	locktest.AwaitState(t, c, redlock.Voting, 0, 1)
	bed.Kill(3, 4)
	comeAndGo(t, c)
}

// laggingConn delays each request.
type laggingConn struct{ net.Conn }

func (c laggingConn) Write(p []byte) (int, error) {
	time.Sleep(40 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestShortTTLOnColdSlowConnections(t *testing.T) {
	t.Parallel()
	var masters []redis.UniversalClient
	for _, addr := range locktest.NewBed(t, 5).Addrs() {
		client := redis.NewClient(&redis.Options{Addr: addr, Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := (&net.Dialer{}).DialContext(ctx, network, addr)
			return laggingConn{conn}, err
		}})
		t.Cleanup(func() { must(t, client.Close()) }) // fails if we had closed it
		masters = append(masters, client)
	}
	c, err := redlock.New(masters, redlock.WithNodeTimeout(locktest.Patience))
	must(t, err)
	defer func() { must(t, c.Close()) }()
	obtain(t, c, name, redlock.WithTTL(500*time.Millisecond))
}

func TestContextEndsBeforeTheNextGrantWhileRenewalHangs(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	a := bed.Client()
	lease := obtain(t, a, name, redlock.WithTTL(time.Second), redlock.WithAutoRenew())
	done := lease.Context().Done() // from now on only the timer can close it
	for _, link := range a.Links {
		link.Hold("")
	}

	b := obtain(t, bed.Open(), name)
	if granted := time.Now(); lease.Until().After(granted) {
		t.Fatalf("B was granted %v before A's end", lease.Until().Sub(granted))
	}
	locktest.Await(t, "A's timer", done)
	wantErr(t, context.Cause(lease.Context()), redlock.ErrLost)
	wantAbove(t, b, lease)
}

func TestStoppedHolderIsLostForGood(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	asleep := clock.NewSkewed(1)
	a := bed.Client(redlock.WithClock(stoppedTimers{asleep}))
	lease := take(t, a, name, redlock.WithAutoRenew())
	bed.AwaitHolding(name, 5)
	asleep.Suspend(2 * maxTTL)
	bed.Elapse(2 * maxTTL)
	comeAndGo(t, bed.Open())

	if lease.Context().Err() == nil || lease.Until().After(time.Now()) {
		t.Fatalf("the lease seems valid until %v", lease.Until())
	}
	wantErr(t, lease.Extend(t.Context(), maxTTL), redlock.ErrLost)
	wantErr(t, lease.Release(t.Context()), redlock.ErrLost)
	must(t, a.Close())
	for _, link := range a.Links {
		if link.Count("extend") > 0 {
			t.Fatal("an Extend was sent")
		}
	}
}

func TestSuspensionEndsAContextThatIsOnlyWaitedOn(t *testing.T) {
	t.Parallel()
	laptop := clock.NewSkewed(1)
	lease := take(t, locktest.WarmBed(t, 1).Open(redlock.WithClock(laptop)), name)
	derived, cancel := context.WithCancel(lease.Context())
	defer cancel()

	laptop.Suspend(maxTTL)
	locktest.Await(t, "the context to end", derived.Done())
	wantErr(t, context.Cause(derived), redlock.ErrLost)
}

func TestOneBadKeyDoesNotFailItsNeighbours(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	bed.Do(nil, "rpush", "list", "data")
	bed.Do(nil, "acl", "setuser", "default", "resetkeys", "~job", "~list", "~redfence:*")
	c := bed.Client()
	comeAndGo(t, c)

	results := map[string]func() (*redlock.Lease, error){}
	for _, name := range []string{"list", "denied", name} {
		results[name] = pending(t, func() (*redlock.Lease, error) { return c.TryAcquire(t.Context(), name) })
	}
	_, err := results["list"]()
	wantErr(t, err, redlock.ErrHeld, "another program's key, which never expires")
	_, err = results["denied"]()
	wantErr(t, err, redlock.ErrNoQuorum)
	_, err = results[name]()
	must(t, err)
}

func TestFullMasterStillReleases(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Open()
	lease := take(t, c, name)
	bed.Do(nil, "config", "set", "maxmemory", 1)

	wantErr(t, refused(t, c, "another"), redlock.ErrNoQuorum, "OOM")
	must(t, lease.Extend(t.Context(), maxTTL))
	must(t, lease.Release(t.Context()))
	bed.AwaitHolding(name, 0)
}
