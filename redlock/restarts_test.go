package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

const stateKey = "redfence:state"

func markOf(t *testing.T, bed *locktest.Bed, i int) string {
	return bed.Redis[i].HGet(t.Context(), stateKey, "mark").Val()
}

// admitOf names a master's last Admit.
func admitOf(t *testing.T, bed *locktest.Bed, i int) string {
	admit, _, _ := strings.Cut(markOf(t, bed, i), ":")
	return admit
}

// contents returns every master's count of keys and its state.
func contents(t *testing.T, bed *locktest.Bed) (all []string) {
	for _, r := range bed.Redis {
		all = append(all, fmt.Sprint(r.DBSize(t.Context()).Val(), r.HGetAll(t.Context(), stateKey).Val()))
	}
	return all
}

func TestRollingRestartUnderLoad(t *testing.T) {
	t.Parallel()
	for _, n := range []int{3, 5} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			bed := locktest.WarmBed(t, n)
			idle := take(t, bed.Open(), "idle")
			renewing := take(t, bed.Open(), "renewing", redlock.WithTTL(20*time.Second), redlock.WithAutoRenew())
			reader := take(t, bed.Open(), "read", redlock.WithShared())

			load, stop := context.WithCancel(t.Context())
			var workers sync.WaitGroup
			clients := []*redlock.Client{bed.Open(), bed.Open()}
			for i, c := range clients {
				workers.Go(func() {
					for load.Err() == nil {
						lease, err := c.TryAcquire(t.Context(), fmt.Sprint(name, i), long)
						if err == nil {
							err = errors.Join(lease.Extend(t.Context(), maxTTL), lease.Release(t.Context()))
						}
						if err != nil {
							t.Error(err)
							return
						}
						time.Sleep(time.Millisecond)
					}
				})
			}
			all := make([]int, n)
			for i := range all {
				all[i] = i
			}
			for i := range n {
				bed.Restart(i)
				for _, c := range clients {
					locktest.AwaitState(t, c, redlock.Voting, all...)
				}
				must(t, renewing.Extend(t.Context(), 20*time.Second))
			}
			stop()
			workers.Wait()

			rival := bed.Open()
			for _, name := range []string{"idle", "renewing", "read"} {
				wantErr(t, refused(t, rival, name), redlock.ErrHeld)
			}
			must(t, errors.Join(idle.Release(t.Context()), reader.Release(t.Context())))
			wantAbove(t, obtain(t, rival, "idle"), idle)
		})
	}
}

func TestIdleClientBringsARestartedMasterBack(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := bed.Open()
	before := comeAndGo(t, c)
	for i := range bed.Group {
		bed.Restart(i)
		eventually(t, "the master to vote, with no call", func() bool { return markOf(t, bed, i) != "" })
	}
	wantAbove(t, take(t, c, name), before)
}

func TestCatchUpCopiesManyPages(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := bed.Open()
	for set := range 3 {
		names := make([]string, 600)
		for i := range names {
			names[i] = fmt.Sprint(set, ":", i)
		}
		_, err := c.TryAcquireAll(t.Context(), names, long)
		must(t, err)
	}
	bed.Restart(x)
	locktest.AwaitState(t, c, redlock.Voting, x)
	if n := len(bed.Locks(x)); n != 1800 {
		t.Fatalf("X has %d keys", n)
	}
}

func TestWithoutTheRightToScanAMasterSitsOut(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Do(nil, "acl", "setuser", "default", "-scan", "-getrange")
	bed.Do([]int{x}, "del", stateKey)
	c := bed.Open()
	comeAndGo(t, c)
	locktest.AwaitState(t, c, redlock.SittingOut, x)
	bed.Elapse(pastSitOut)
	locktest.AwaitState(t, c, redlock.Voting, x)
}

// reboot brings masters back from a snapshot, and waits until they have been up for longer than d.
func reboot(t *testing.T, bed *locktest.Bed, d time.Duration, between func()) {
	bed.Do(nil, "save")
	for i, s := range bed.Group {
		bed.Kill(i)
		must(t, s.Start())
	}
	between()
	for _, r := range bed.Redis {
		eventually(t, "the uptime", func() bool {
			up, _ := time.ParseDuration(r.InfoMap(t.Context(), "server").Item("Server", "uptime_in_seconds") + "s")
			return up > d+time.Second
		})
	}
}

func TestSitOutCountsFromTheStartOnlyWithTheState(t *testing.T) {
	t.Parallel()
	const short = 1900 * time.Millisecond
	for how, test := range map[string]struct {
		between func(*locktest.Bed)
		credit  bool
	}{
		"from its snapshot": {func(*locktest.Bed) {}, true},
		"flushed since":     {func(bed *locktest.Bed) { bed.Do(nil, "flushall") }, false},
		"a replica since": {func(bed *locktest.Bed) {
			bed.Do(nil, "replicaof", "127.0.0.1", freePort(t).Number)
			bed.Do(nil, "replicaof", "no", "one")
		}, false},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			opts := []redlock.Option{redlock.WithMaxTTL(short), redlock.WithStrictColdStart()}
			bed := locktest.NewBed(t, 1).Warm(opts[0])
			reboot(t, bed, short, func() { test.between(bed) })

			contact := time.Now()
			c := bed.Open(opts...)
			if _, err := c.TryAcquire(t.Context(), name); test.credit {
				must(t, err)
				return
			}
			since, _ := bed.Redis[0].HGet(t.Context(), stateKey, "since").Int64()
			if since != 0 && since < contact.UnixMicro() || since == 0 && time.Since(contact) < short {
				t.Fatalf("the sit-out counts from %d, and the first contact was at %d", since, contact.UnixMicro())
			}
		})
	}
}

func TestLongTTLLengthensSitOutsOnlyWhileItIsInUse(t *testing.T) {
	t.Parallel()
	for _, release := range []bool{false, true} {
		bed := locktest.WarmBed(t, 3)
		rare := bed.Open(redlock.WithMaxTTL(24 * time.Hour))
		lease := take(t, rare, "rare", redlock.WithTTL(24*time.Hour))
		bed.AwaitHolding("rare", 3)
		if release {
			must(t, lease.Release(t.Context()))
			bed.AwaitHolding("rare", 0)
		} else {
			_, err := lease.Detach()
			must(t, err)
		}
		must(t, rare.Close())

		bed.Restart(x, y)
		statuses, err := bed.Open().Status(t.Context())
		wantErr(t, err, redlock.ErrNoQuorum)
		if left := statuses[x].Left; release == (left > pastSitOut) || left < maxTTL/2 {
			t.Fatalf("released: %v; X sits out for %v", release, left)
		}
	}
}

func TestAClientThatKnewTheGroupLeavesWord(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a := take(t, bed.Open(), name)
	bed.Do(nil, "flushdb")
	wantErr(t, a.Extend(t.Context(), maxTTL), redlock.ErrNoQuorum)
	eventually(t, "the Extend to reach X and Y", func() bool {
		return bed.Redis[x].Exists(t.Context(), stateKey).Val()+bed.Redis[y].Exists(t.Context(), stateKey).Val() == 2
	})
	b := bed.Open()
	wantErr(t, refused(t, b, name), redlock.ErrNoQuorum, "sits out for another")
	bed.Elapse(pastSitOut)
	wantAbove(t, obtain(t, b, name), a)
}

func look(t *testing.T, c *redlock.Client) []redlock.MasterStatus {
	t.Helper()
	statuses, err := c.Status(t.Context())
	must(t, err)
	_, err = c.Inspect(t.Context(), "free")
	wantErr(t, err, redlock.ErrNotHeld)
	must(t, c.Close())
	return statuses
}

func TestLookingStartsNoGroup(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	part, err := redlock.Open(bed.Addrs()[:1], redlock.WithNodeTimeout(locktest.Patience))
	must(t, err)
	for _, c := range []*redlock.Client{part, bed.Open(), bed.Open(redlock.WithStrictColdStart()), bed.Open(redlock.WithTrustedPersistence())} {
		for _, s := range look(t, c) {
			if s.State != redlock.Voting || s.Format != 0 {
				t.Fatalf("got %+v", s)
			}
		}
	}
	if after := contents(t, bed); strings.Join(after, "") != strings.Repeat("0 map[]", 3) {
		t.Fatalf("the masters have %v", after)
	}
	take(t, bed.Open(), name)
}

func TestStatusDoesNotLetInAClientThatKnewTheGroup(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	a, b := bed.Client(), bed.Client()
	take(t, a, name)
	wantErr(t, refused(t, b, name), redlock.ErrHeld)
	for i := range bed.Group {
		a.Links[i].Cut()
		b.Links[i].Cut()
	}
	bed.Restart(x, y, z)
	look(t, bed.Open())
	for _, link := range b.Links {
		link.Heal()
	}
	locktest.AwaitState(t, b.Client, redlock.SittingOut, x, y, z)
	wantErr(t, refused(t, b, name), redlock.ErrNoQuorum, "sits out for another")
}

func TestLookingWithOtherOptionsChangesNothing(t *testing.T) {
	t.Parallel()
	trust := redlock.WithTrustedPersistence()
	for group, looker := range map[*locktest.Bed]redlock.Option{
		locktest.NewBed(t, 3).Warm(trust): redlock.WithMaxTTL(time.Second),
		locktest.WarmBed(t, 3):            trust,
	} {
		before := contents(t, group)
		look(t, group.Open(looker))
		if after := contents(t, group); fmt.Sprint(before) != fmt.Sprint(after) {
			t.Fatalf("%v became %v", before, after)
		}
	}
}

func TestFailoverAndBackIsALossAndABackupIsNot(t *testing.T) {
	t.Parallel()
	bed, spare := locktest.WarmBed(t, 1, "--repl-diskless-sync-delay", "0"), locktest.NewBed(t, 1, "--repl-diskless-sync-delay", "0")
	follow := func(replica, primary *locktest.Bed) {
		host, port, _ := net.SplitHostPort(primary.Addrs()[0])
		replica.Do(nil, "replicaof", host, port)
		eventually(t, "the copy", func() bool {
			return replica.Redis[0].InfoMap(t.Context(), "replication").Item("Replication", "master_link_status") == "up"
		})
		replica.Do(nil, "replicaof", "no", "one")
	}
	cycle := func() error {
		c := bed.Open()
		lease, err := c.TryAcquire(t.Context(), name, long)
		if err == nil {
			err = lease.Release(t.Context())
		}
		return errors.Join(err, c.Close())
	}

	// This is what redis-cli --rdb does. It changes the replication id.
	replicationID := func() string {
		return bed.Redis[0].InfoMap(t.Context(), "replication").Item("Replication", "master_replid")
	}
	before := replicationID()
	conn, err := net.Dial("tcp", bed.Addrs()[0])
	must(t, err)
	_, err = io.WriteString(conn, "SYNC\r\n")
	must(t, err)
	eventually(t, "a new replication id", func() bool { return replicationID() != before })
	must(t, errors.Join(conn.Close(), cycle()))

	follow(spare, bed)
	must(t, cycle()) // the spare misses this token
	follow(bed, spare)
	wantErr(t, cycle(), redlock.ErrNoQuorum, "sits out")
}

func TestDamagedStateNeverGivesABadToken(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	const counter = "248" // of the name
	for _, damage := range []struct {
		command []any
		refused bool
	}{
		{command: []any{"hdel", stateKey, "floor", counter}},
		{command: []any{"hset", stateKey, "floor", "nan", counter, 1}},
		{command: []any{"hset", stateKey, "floor", -1, counter, 1}},
		{command: []any{"hset", stateKey, counter, "soon"}},
		{command: []any{"hset", stateKey, counter, -5}},
		{command: []any{"hset", stateKey, "longest", "1e300"}},
		{command: []any{"hset", stateKey, "since", "never"}},
		{command: []any{"hdel", stateKey, "mark"}},
		{command: []any{"hdel", stateKey, "size"}},
		{command: []any{"hdel", stateKey, "format"}},
		{[]any{"hset", stateKey, "floor", 1 << 53}, true},
		{[]any{"hset", stateKey, "floor", "1e30"}, true},
		{[]any{"hset", stateKey, counter, 1 << 53}, true},
		{[]any{"hset", stateKey, "format", "two"}, true},
	} {
		c := bed.Open()
		before, admit := comeAndGo(t, c), admitOf(t, bed, x)
		must(t, c.Close())
		bed.Do([]int{x}, damage.command...)

		pair := bed.Reaching(x, y)
		err := refused(t, pair, name)
		must(t, pair.Close())
		if wantErr(t, err, redlock.ErrNoQuorum); damage.refused {
			wantErr(t, err, redlock.ErrNoQuorum, bed.Addrs()[x]+": has a format, size, floor or counter")
			bed.Do([]int{x}, "del", stateKey)
		}
		c = bed.Open()
		locktest.AwaitState(t, c, redlock.Voting, x)
		if must(t, c.Close()); admitOf(t, bed, x) == admit {
			t.Fatalf("%v: X did not rejoin", damage.command)
		}
		pair = bed.Reaching(x, z)
		wantAbove(t, comeAndGo(t, pair), before)
		must(t, pair.Close())
	}
}

func TestAMasterThatHasEvictedHasForgotten(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1, "--maxmemory", "4mb", "--maxmemory-policy", "volatile-ttl")
	take(t, bed.Open(), name)
	b := bed.Open()
	wantErr(t, refused(t, b, name), redlock.ErrHeld)
	for i := 0; bed.Holding(name) > 0 && i < 1000; i++ {
		bed.Do(nil, "set", fmt.Sprint("cache", i), strings.Repeat("v", 50_000), "ex", 3600)
	}
	bed.Do(nil, "config", "set", "maxmemory", "100mb")
	wantErr(t, refused(t, b, name), redlock.ErrNoQuorum, "sits out")
}

func TestFormatOfANewGroupAndOfAWipedMaster(t *testing.T) {
	t.Parallel()
	for want, bed := range map[int]*locktest.Bed{1: locktest.Format1Bed(t, 3), 2: locktest.WarmBed(t, 3)} {
		c := bed.Open()
		comeAndGo(t, c)
		for _, wiped := range [][]int{{x}, {x, y, z}} {
			bed.Restart(wiped...)
			eventually(t, "the masters to vote", func() bool {
				statuses, _ := c.Status(t.Context())
				bed.Elapse(pastSitOut)
				return statuses[x].State == redlock.Voting && statuses[y].State == redlock.Voting
			})
			if got, _ := bed.Redis[x].HGet(t.Context(), stateKey, "format").Int(); got != want {
				t.Fatalf("X has format %d, not %d", got, want)
			}
		}
	}
}

func TestMastersThatWereFullDuringTheirSitOutAreAdmitted(t *testing.T) {
	t.Parallel()
	short := redlock.WithMaxTTL(2 * time.Second)
	bed := locktest.NewBed(t, 3).Warm(short)
	c := bed.Open(short)
	take(t, c, name, redlock.WithTTL(time.Second))
	bed.Do(nil, "flushall")
	locktest.AwaitState(t, c, redlock.SittingOut, 0, 1, 2)
	bed.Do(nil, "config", "set", "maxmemory", 1)
	locktest.AwaitState(t, c, redlock.Down, 0, 1, 2)
	bed.Do(nil, "config", "set", "maxmemory", 0)
	obtain(t, c, name, redlock.WithTTL(time.Second)) // with no Status, which would admit them
}
