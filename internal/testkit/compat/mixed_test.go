//go:build unix

package compat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/compat"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestMixedFleetThroughRestarts(t *testing.T) {
	t.Parallel()
	g := newGroup(t).set("REDFENCE_MAX_TTL", "1s").startedBy(first)
	g.Do(nil, "save")
	f := g.load(time.Second)
	f.progresses(20, both...)
	for i, restart := range []func(int){g.reload, func(i int) { g.Restart(i) }, g.reload} {
		restart(i)
		locktest.Eventually(t, "the master to vote", func() bool { return g.votes(i) })
		f.progresses(5, both...)
	}
	g.stores("111")
	f.judge()
}

// The lease and its token stand on masters 0 and 1 alone. Master 0 forgets both.
func TestEitherReleaseNoticesARestartAndEitherAdmits(t *testing.T) {
	t.Parallel()
	for _, wiped := range []bool{true, false} {
		for i, notices := range both {
			for _, admits := range both {
				t.Run(fmt.Sprintf("wiped %v, %s notices, %s admits", wiped, notices.name, admits.name), func(t *testing.T) {
					t.Parallel()
					g := newGroup(t).startedBy(first)
					g.takes(both...)
					g.Do(nil, "save")
					g.Raise(0, "job", 1000)
					g.Do([]int{2}, "set", "job", "in the way")
					g.abandons(both[1-i])
					g.Do([]int{2}, "del", "job")
					if wiped {
						g.Restart(0)
					} else {
						g.reload(0)
					}

					g.says(g.exits(0, notices, "status").stdout, "sitting out")
					g.Elapse(maxTTL / 2)
					g.excludes(admits)
					if g.votes(0) {
						t.Fatal("the master votes while the lease is live")
					}
					g.Elapse(pastSitOut - maxTTL/2)
					g.exits(0, admits, "status", "--wait", "--timeout", "20s")
					g.stores("111")
					g.Kill(1)
					g.takes(notices, both[1-i])
				})
			}
		}
	}
}

func TestReleasesExcludeEachOther(t *testing.T) {
	t.Parallel()
	g := newGroup(t).startedBy(first)
	for i, holder := range both {
		other := both[1-i]
		g.abandons(holder)
		g.says(g.exits(1, other, "run", "-n", "job", "--", "true").stderr, fmt.Sprintf("held by %q", holder.name))
		for _, look := range [][]string{{"status", "job"}, {"list"}, {"break", "job"}} {
			g.says(g.exits(0, other, look...).stdout, holder.name, g.last.String())
		}
		g.takes(other)
	}
	_, err := g.Open(redlock.WithMaxTTL(maxTTL)).TryAcquire(t.Context(), "job", redlock.WithShared())
	locktest.WantErr(t, err, redlock.ErrConfig, "redfence upgrade")
	g.stores("111")
}

func TestFormat1KeepsANewGroupForRelease1(t *testing.T) {
	t.Parallel()
	newGroup(t).startedBy(today).refusesRelease1()

	g := newGroup(t)
	g.exits(0, today, "status") // a look settles nothing
	g.startedBy(today, "--format-1").takes(first, today, first)
	g.stores("111")
}

func TestGroupThatLosesEveryMasterKeepsFormat1(t *testing.T) {
	t.Parallel()
	g := newGroup(t).startedBy(first)
	c := g.Open(redlock.WithMaxTTL(maxTTL))
	lease, err := c.Acquire(locktest.Context(t), "job", redlock.WithTTL(maxTTL))
	must(t, err)
	g.Restart(0, 1, 2)
	locktest.AwaitState(t, c, redlock.SittingOut, 0, 1, 2)
	g.excludes(both...) // c has left word, which release 1 heeds too
	_ = lease.Release(t.Context())
	g.Elapse(pastSitOut)
	locktest.AwaitState(t, c, redlock.Voting, 0, 1, 2)
	g.stores("111")
	g.takes(both...)
}

func TestEitherReleaseRegroupsAndFormat1Stays(t *testing.T) {
	t.Parallel()
	g := newGroup(t).set("REDFENCE_MAX_TTL", "1s")
	three, one := strings.Join(g.Addrs(), ","), g.Addrs()[0]
	g.startedBy(first).takes(both...)
	g.exits(0, first, "regroup", "--to", one)
	g.set("REDFENCE_MASTERS", one).takes(both...)
	g.exits(0, today, "regroup", "--to", three)
	g.set("REDFENCE_MASTERS", three).stores("111")
	g.takes(both...)
}

func TestRelease1sLeastRightsServeToday(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(compat.Source(t, compat.Release1), "docs", "deployments.md"))
	must(t, err)
	var rights []any
	for word := range strings.FieldsSeq(regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(page))) {
		rights = append(rights, word)
	}
	for format, starter := range map[string]release{"1": first, "2": today} {
		t.Run("started by "+starter.name, func(t *testing.T) {
			t.Parallel()
			g := newGroup(t).set("REDFENCE_PREFIX", "locks:")
			g.set("REDFENCE_MASTERS", "redis://redfence:PASSWORD@"+strings.Join(g.Addrs(), ",redis://redfence:PASSWORD@"))
			g.Do(nil, rights...)
			g.takes(starter, today)
			g.exits(0, today, "doctor")
			g.exits(75, today, "run", "--ttl", "1s", "job", "--", "sh", "-c", // it ends at a renewal
				today.command(t)+" break job && exec sleep 60")

			for _, lock := range []struct {
				queue string
				flags []string
			}{{"job:permit:", []string{"--permits", "1"}}, {"job", nil}} {
				g.last = 0 // each name has its own order
				g.abandons(today, lock.flags...)
				var waiters []process
				for n := range 2 {
					waiters = append(waiters, g.start(today, append(append([]string{"run"}, lock.flags...), "job", "--", "true")...))
					locktest.Eventually(t, "a waiter", func() bool {
						return g.Redis[0].ZCard(t.Context(), "locks:redfence:queue:"+lock.queue).Val() > int64(n)
					})
				}
				g.says(g.exits(0, today, "status", "job").stdout, g.last.String())
				g.exits(0, today, "break", "job")
				for _, waiter := range waiters {
					if got := waiter.wait(); got.status != 0 {
						t.Fatalf("a waiter ended with %+v", got)
					}
				}
			}

			g.abandons(today)
			g.Restart(0)
			g.Do([]int{0}, rights...)
			g.says(g.exits(0, today, "status").stdout, "sitting out")
			g.excludes(today)
			g.Do([]int{0}, "hincrby", "locks:"+state, "since", -pastSitOut.Microseconds())
			g.exits(0, today, "status", "--wait", "--timeout", "20s")
			if got := g.Redis[0].HGet(t.Context(), "locks:"+state, "format").Val(); got != format {
				t.Fatalf("the master rejoined in format %s", got)
			}

			g.Do(nil, "acl", "setuser", "redfence", "+scan") // as that page says for list
			g.says(g.exits(0, today, "list").stdout, g.last.String())
			g.exits(0, today, "break", "job")
			g.Kill(1)
			g.takes(today)
		})
	}
}
