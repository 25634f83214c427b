//go:build unix

package compat_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

const refusal = "holds state in format 2, and this client knows only format 1: upgrade the client"

func (g *group) refusesRelease1() {
	g.t.Helper()
	for _, args := range [][]string{{"run", "free", "--", "true"}, {"status"}} {
		g.says(g.exits(64, first, args...).stderr, refusal)
	}
}

// upgradeDies kills an upgrade that has reached just the masters with a 2 in formats.
func (g *group) upgradeDies(formats string) {
	g.t.Helper()
	addrs := g.Addrs()
	var lost []<-chan struct{}
	for i := range addrs {
		if formats[i] == '1' {
			addr, caught := g.loseUpgrade(addrs[i])
			addrs[i], lost = addr, append(lost, caught)
		}
	}
	upgrade := g.start(today, "upgrade", "--masters", strings.Join(addrs, ","))
	for _, caught := range lost {
		locktest.Await(g.t, "the upgrade's request", caught)
	}
	locktest.Eventually(g.t, "the formats "+formats, func() bool { return g.formats() == formats })
	upgrade.kill()
}

// loseUpgrade returns another address of a master, where a connection goes
// silent at the request to upgrade.
func (g *group) loseUpgrade(master string) (addr string, caught <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(g.t, err)
	g.t.Cleanup(func() { _ = listener.Close() })
	signal := make(chan struct{})
	catch := sync.OnceFunc(func() { close(signal) })
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", master)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() { _, _ = io.Copy(client, server) }()
		var seen []byte
		for chunk := make([]byte, 1<<16); ; {
			n, err := client.Read(chunk)
			if seen = append(seen, chunk[:n]...); bytes.Contains(seen, []byte("\r\n"+wire.KindUpgrade+"\r\n")) {
				catch()
			} else {
				_, _ = server.Write(chunk[:n])
			}
			if err != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String(), signal
}

func TestUpgradeUnderLoad(t *testing.T) {
	t.Parallel()
	// Each is where upgrades die before one gets through.
	for _, deaths := range [][]string{nil, {"111", "121", "122"}} {
		t.Run(fmt.Sprint("dying at ", deaths), func(t *testing.T) {
			t.Parallel()
			g := newGroup(t).startedBy(first)
			f := g.load(maxTTL)
			f.progresses(10, both...)
			for _, formats := range deaths {
				g.upgradeDies(formats)
				f.progresses(5, today)
			}
			g.says(g.exits(0, today, "upgrade").stdout, "now in format 2")
			upgraded := f.clock.Now()
			g.stores("222")
			f.progresses(10, today)
			locktest.Eventually(t, "release 1 to be refused", func() bool { return len(f.find(first, "free", upgraded, history.Refused)) > 0 })
			f.judge()

			for _, workload := range workloads {
				if failed := f.find(today, workload, 0, history.Refused); len(failed) > 0 {
					t.Errorf("%d of today's calls failed, first %v", len(failed), failed[0])
				}
				if granted := f.find(first, workload, upgraded, history.OK); len(granted) > 0 {
					t.Errorf("release 1 still got %v", granted[0])
				}
			}
			g.says(f.find(first, "free", upgraded, history.Refused)[0].Error, refusal)
		})
	}
}

func TestUpgradeThatDiesAnywhereKeepsLeasesAndRunsAgain(t *testing.T) {
	t.Parallel()
	for _, formats := range []string{"111", "211", "121", "112", "221", "212", "122"} {
		t.Run(formats, func(t *testing.T) {
			t.Parallel()
			g := newGroup(t).startedBy(first)
			g.abandons(first)
			lease, err := g.Open(redlock.WithMaxTTL(maxTTL)).Acquire(locktest.Context(t), "renewed", redlock.WithTTL(maxTTL))
			must(t, err)
			kept := func() {
				t.Helper()
				g.excludes(today)
				must(t, lease.Extend(t.Context(), maxTTL))
			}

			g.upgradeDies(formats)
			kept()
			if strings.Count(formats, "1") >= 2 {
				g.excludes(first)
				g.exits(0, first, "run", "free", "--", "true")
			} else {
				g.refusesRelease1()
			}
			g.says(g.exits(0, today, "upgrade").stdout, "now in format 2")
			g.stores("222")
			kept()
			must(t, lease.Release(t.Context()))
			g.Elapse(pastSitOut)
			g.takes(today)
		})
	}
}

// The lease is on masters 0 and 1 alone, and is renewed until catch-up may be used.
func TestLeaseFromBeforeTheUpgradeIsCaughtUp(t *testing.T) {
	t.Parallel()
	g := newGroup(t).startedBy(first)
	g.Do([]int{2}, "set", "job", "in the way")
	c := g.Open(redlock.WithMaxTTL(maxTTL))
	lease, err := c.Acquire(locktest.Context(t), "job", redlock.WithTTL(maxTTL))
	must(t, err)
	g.exits(0, today, "upgrade")
	for range 2 {
		g.Elapse(pastSitOut / 2)
		must(t, lease.Extend(t.Context(), maxTTL))
	}
	g.Restart(0)
	g.exits(0, today, "status", "--wait", "--timeout", "20s")
	g.Do([]int{2}, "del", "job")
	g.excludes(today)
	must(t, lease.Extend(t.Context(), maxTTL))
}

// Release 1 ignores marks, so one of its rounds may still count a forgotten vote.
func TestCatchUpWaitsUntilRelease1sLeasesAreOver(t *testing.T) {
	t.Parallel()
	g := newGroup(t).startedBy(first)
	g.abandons(first)
	g.exits(0, today, "upgrade")
	g.Restart(0)
	g.says(g.exits(69, today, "status", "--wait", "--timeout", "0.5s").stdout, "sitting out")
	g.Elapse(pastSitOut)
	g.exits(0, today, "status", "--wait", "--timeout", "20s")
	g.stores("222")
	g.Kill(1)
	g.takes(today)
}

// Release 1 writes format 1 on a master that it finds empty.
func TestRelease1StaysRefusedOnWipedMasters(t *testing.T) {
	t.Parallel()
	for _, wiped := range [][]int{{0}, {0, 1}} {
		t.Run(fmt.Sprint(wiped), func(t *testing.T) {
			t.Parallel()
			g := newGroup(t).startedBy(first)
			g.exits(0, today, "upgrade")
			g.Elapse(pastSitOut)
			g.abandons(today)
			g.Restart(wiped...)
			refused := func() {
				t.Helper()
				got := g.start(first, "run", "-n", "free", "--", "true").wait()
				if g.says(got.stderr, refusal); got.status != 64 && got.status != 69 || g.votes(0) {
					t.Fatalf("release 1 ended with %+v, and the master votes: %v", got, g.votes(0))
				}
			}
			refused()
			if len(wiped) > 1 {
				g.Elapse(pastSitOut)
				refused()
			}
			g.exits(0, today, "status", "--wait", "--timeout", "20s")
			g.stores("222")
			g.refusesRelease1()
			if len(wiped) == 1 {
				g.excludes(today)
				g.Elapse(pastSitOut)
			}
			g.Kill(2)
			g.takes(today)
		})
	}
}
