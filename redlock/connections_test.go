package redlock_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/redlock"
)

// A logbook is a log that a test may read while it is written.
type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) option() redlock.Option {
	return redlock.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

func (l *logbook) await(t *testing.T, phrase string) {
	t.Helper()
	eventually(t, "the log to say "+phrase, func() bool { return strings.Contains(l.String(), phrase) })
}

// withFullPools returns a client on go-redis clients that each have many idle connections.
func withFullPools(t *testing.T, addrs []string, opts ...redlock.Option) *redlock.Client {
	const idle = 12
	var masters []redis.UniversalClient
	for _, addr := range addrs {
		client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: 2 * idle})
		t.Cleanup(func() { must(t, client.Close()) })
		for range idle {
			conn := client.Conn()
			must(t, conn.Ping(t.Context()).Err())
			defer func() { must(t, conn.Close()) }()
		}
		masters = append(masters, client)
	}
	c, err := redlock.New(masters, opts...)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// settled waits until the masters have answered all that c has sent them.
func settled(t *testing.T, c *redlock.Client) {
	t.Helper()
	_, err := c.Status(locktest.Context(t))
	must(t, err)
}

func TestGatewayThatLosesItsFlowsFailsNoCall(t *testing.T) {
	t.Parallel()
	for how, fate := range map[string]fate{"silently": dropped, "before the request": resetEarly, "before the reply": resetLate} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			bed := locktest.WarmBed(t, 3)
			gs := newGateways(t, bed)
			clients := []*redlock.Client{openURLs(t, gs.addrs()), withFullPools(t, gs.addrs(), redlock.WithNodeTimeout(5*time.Second))}
			var held []*redlock.Lease
			for i, c := range clients {
				held = append(held, take(t, c, fmt.Sprint("held", i)))
				settled(t, c)
			}
			gs.doom(fate)
			var calls errgroup.Group
			for i, c := range clients {
				calls.Go(func() error {
					_, err := c.TryAcquire(t.Context(), fmt.Sprint(name, i), long)
					return errors.Join(err, held[i].Extend(t.Context(), maxTTL), held[i].Release(t.Context()))
				})
			}
			must(t, calls.Wait())
		})
	}
}

func TestRuleRepeatedReleaseIsNoLoss(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	gs := newGateways(t, bed)
	lease := take(t, openURLs(t, gs.addrs()), name)
	gs.doom(resetLate)
	must(t, lease.Release(t.Context()))
	bed.AwaitHolding(name, 0)
}

func TestExtendSucceedsAcrossAReset(t *testing.T) {
	t.Parallel()
	gs := newGateways(t, locktest.WarmBed(t, 1))
	lease := take(t, openURLs(t, gs.addrs()), name, redlock.WithTTL(maxTTL/2))
	before := lease.Until()
	gs.doom(resetLate)
	if must(t, lease.Extend(t.Context(), maxTTL)); !lease.Until().After(before) {
		t.Fatal("the lease is no longer than before")
	}
}

func TestClientFollowsANameThatMoves(t *testing.T) {
	t.Parallel()
	// With trust the script's first write is inside an operation, where it catches the error.
	for how, opts := range map[string][]redlock.Option{"plain": nil, "trusting": {redlock.WithTrustedPersistence()}} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			old, next := locktest.NewBed(t, 1), locktest.NewBed(t, 1)
			g := newGateway(t, old.Addrs()[0])
			c := openURLs(t, []string{g.addr}, append(opts, redlock.WithMaxTTL(2*time.Second))...)
			before := obtain(t, c, name)
			_ = before.Release(t.Context()) // it may have run out

			old.Do(nil, "replicaof", "127.0.0.1", freePort(t).Number)
			wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "READONLY")
			g.change(func() { g.target = next.Addrs()[0] })
			wantAbove(t, obtain(t, c, name), before)
		})
	}
}

func TestWaitOutlastsAPasswordRotation(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Do(nil, "acl", "setuser", "app", "on", ">hunter2", "~*", "&*", "+@all")
	var urls []string
	for _, addr := range bed.Addrs() {
		urls = append(urls, "redis://app:hunter2@"+addr)
	}
	var log logbook
	c := openURLs(t, urls, log.option())
	holder := take(t, bed.Open(), name)
	granted := waiting(t, c)
	bed.AwaitWaiters(name, 1)

	bed.Do(nil, "acl", "setuser", "app", "resetpass", ">other")
	bed.Do(nil, "client", "kill", "user", "app")
	log.await(t, "WRONGPASS")
	locktest.AwaitState(t, c, redlock.Down, x, y, z)
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := c.Acquire(brief, "another")
	wantErr(t, err, context.DeadlineExceeded)

	bed.Do(nil, "acl", "setuser", "app", ">hunter2")
	must(t, holder.Release(t.Context()))
	wantAbove(t, granted(), holder)

	// A right that is taken away is not given back by waiting.
	bed.Do(nil, "acl", "setuser", "app", "-evalsha")
	ctx := locktest.Context(t)
	_, err = c.Acquire(ctx, "another")
	wantErr(t, err, redlock.ErrNoQuorum, "NOPERM")
	bed.Do(nil, "acl", "setuser", "app", "+evalsha")
	if must(t, ctx.Err()); strings.Contains(log.String(), "hunter2") {
		t.Fatal(log.String())
	}
}

func TestServerWithRoomForOneConnection(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	c := bed.Open()
	comeAndGo(t, c)
	clients := strings.Count(bed.Redis[0].ClientList(t.Context()).Val(), "\n")
	bed.Do(nil, "config", "set", "maxclients", clients)
	wantErr(t, refused(t, bed.Open(), name), redlock.ErrNoQuorum, "maxclients")

	// While one call is held up, the client would send the others on a second connection.
	bed.Do(nil, "client", "pause", 300, "write")
	var results []func() (*redlock.Lease, error)
	for i := range 10 {
		results = append(results, pending(t, func() (*redlock.Lease, error) { return c.TryAcquire(t.Context(), fmt.Sprint(name, i), long) }))
		time.Sleep(5 * time.Millisecond)
	}
	for _, result := range results {
		_, err := result()
		must(t, err)
	}
}

func TestSubscriptionIsRenewedWithTheOtherConnections(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	gs := newGateways(t, bed)
	holder := take(t, bed.Open(), name)
	granted := waiting(t, openURLs(t, gs.addrs(), redlock.WithNodeTimeout(locktest.Patience)))
	subscribes := func() int {
		var calls int
		_, stats, _ := strings.Cut(bed.Redis[0].Info(t.Context(), "commandstats").Val(), "cmdstat_subscribe:")
		_, _ = fmt.Sscanf(stats, "calls=%d", &calls) // none so far
		return calls
	}
	eventually(t, "a subscription", func() bool { return subscribes() == 1 })
	gs.doom(resetEarly) // which the subscription never meets, since it sends nothing
	eventually(t, "a new subscription", func() bool { return subscribes() >= 2 })
	must(t, holder.Release(t.Context()))
	granted()
}

func TestFirstTryPassesAFrozenSentinel(t *testing.T) {
	t.Parallel()
	host, port, _ := net.SplitHostPort(locktest.WarmBed(t, 1).Addrs()[0])
	binary, err := testbed.FindBinary()
	must(t, err)
	url := "redis+sentinel://"
	for i, separator := range []string{"?master_name=m&addr=", "&addr=", ""} {
		own, conf := freePort(t), filepath.Join(t.TempDir(), "sentinel.conf")
		must(t, os.WriteFile(conf, fmt.Appendf(nil, "bind 127.0.0.1\nport %d\nsentinel monitor m %s %s 2\n", own.Number, host, port), 0o600))
		cmd := exec.CommandContext(t.Context(), binary, conf, "--sentinel")
		cmd.SysProcAttr = testbed.ChildAttr()
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		eventually(t, "Sentinel to answer", func() bool { return testbed.Answers(own.Addr()) })
		if url += own.Addr() + separator; i == 0 {
			must(t, testbed.Freeze(cmd.Process))
		}
	}
	comeAndGo(t, openURLs(t, []string{url}))
}

func TestSentinelURLThatAsksForReplicasIsRefused(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"route_randomly", "route_by_latency", "replica_only"} {
		_, err := redlock.Open([]string{"redis+sentinel://127.0.0.1:1?master_name=m&" + option + "=true"})
		wantErr(t, err, redlock.ErrConfig, option)
	}
}

func TestMasterThatTalksNonsenseFailsAlone(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	take(t, bed.Open(), "taken")
	bed.AwaitHolding("taken", 3)
	for i, reply := range []string{
		":-5\r\n", ":-7\r\n", ":0\r\n", "$-1\r\n", "*0\r\n", "+OK\r\n", "*1\r\n:1\r\n",
		"$99999999999999\r\n", "*99999999999999\r\n", "*9223372036854775807\r\n", "%99999999999\r\n",
		strings.Repeat("*1000000\r\n", 900), "\x1b[2J\r\n", "-ERR \x1b[2J\r\n",
	} {
		g := newGateway(t, bed.Addrs()[z])
		c := openURLs(t, append(bed.Addrs()[:z], g.addr))
		settled(t, c)
		g.change(func() { g.forged = []byte(reply) })

		lease := take(t, c, fmt.Sprint(name, i))
		must(t, lease.Extend(t.Context(), maxTTL))
		must(t, lease.Release(t.Context()))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond) // a waiter subscribes
		_, err := c.Acquire(ctx, "taken")
		cancel()
		wantErr(t, err, context.DeadlineExceeded)
		statuses, _ := c.Status(locktest.Context(t))
		if s := statuses[z]; s.State != redlock.Down || strings.Contains(s.Err.Error(), "\x1b") {
			t.Fatalf("after %.40q the master is %+v", reply, s)
		}
		g.change(func() { g.forged = nil })
		must(t, c.Close())
	}
}

// The caller's own connections are not ours to watch, so go-redis meets the length.
func TestPanicOfGoRedisFailsOneMaster(t *testing.T) {
	t.Parallel()
	gs := newGateways(t, locktest.WarmBed(t, 3))
	gs[z].change(func() { gs[z].forged = []byte("*9223372036854775807\r\n") })
	c := withFullPools(t, gs.addrs(), redlock.WithNodeTimeout(5*time.Second))
	take(t, c, name)
	locktest.AwaitState(t, c, redlock.Down, z)
	gs[z].change(func() { gs[z].forged = nil })
}
