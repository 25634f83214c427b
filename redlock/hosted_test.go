package redlock_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/redlock"
)

// wantRefusal checks that a wait on one master ends by itself, and says why.
func wantRefusal(t *testing.T, url string, phrases ...string) {
	t.Helper()
	ctx := locktest.Context(t)
	_, err := openURLs(t, []string{url}).Acquire(ctx, name)
	wantErr(t, err, redlock.ErrNoQuorum, phrases...)
	must(t, ctx.Err())
}

func TestTwemproxyIsRefusedByName(t *testing.T) {
	t.Parallel()
	binary, err := exec.LookPath("nutcracker")
	if err != nil {
		if binary, err = exec.LookPath("/usr/sbin/nutcracker"); err != nil {
			t.Skip("nutcracker is not installed")
		}
	}
	bed, port, conf := locktest.NewBed(t, 1), freePort(t), filepath.Join(t.TempDir(), "nutcracker.yml")
	must(t, os.WriteFile(conf, fmt.Appendf(nil, "locks:\n  listen: %s\n  redis: true\n  servers:\n   - %s:1\n", port.Addr(), bed.Addrs()[0]), 0o600))
	cmd := exec.CommandContext(t.Context(), binary, "--conf-file", conf, "--stats-addr", "127.0.0.1", "--stats-port", strconv.Itoa(freePort(t).Number))
	cmd.SysProcAttr = testbed.ChildAttr()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	eventually(t, "the proxy", func() bool {
		conn, err := net.Dial("tcp", port.Addr())
		return err == nil && conn.Close() == nil
	})

	wantRefusal(t, port.Addr(), port.Addr(), "twemproxy")
}

// A load balancer hangs up too while its server is away, but that passes.
func TestProxyWithoutItsServerIsWaitedFor(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 1)
	bed.Kill(0)
	var log logbook
	granted := waiting(t, openURLs(t, newGateways(t, bed).addrs(), log.option()))
	log.await(t, "the connection was closed")
	bed.Restart(0)
	granted()
}

func TestServerThatCannotWorkIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 1)
	addr := bed.Addrs()[0]
	bed.Do(nil, "acl", "setuser", "tame", "on", ">p", "~*", "&*", "+@all", "-@dangerous")
	bed.Do(nil, "acl", "setuser", "noscripts", "on", ">p", "~*", "&*", "+@all", "-@scripting")
	wantRefusal(t, "redis://tame:p@"+addr, addr, "denies INFO")
	wantRefusal(t, "redis://noscripts:p@"+addr, addr, "evalsha", "doctor")
	wantRefusal(t, "redis://"+addr+"/99", "database number")
	wantRefusal(t, locktest.NewBed(t, 1, "--rename-command", "evalsha", "").Addrs()[0], "renamed")
	wantRefusal(t, locktest.NewBed(t, 1, "--requirepass", "p").Addrs()[0], "password")
}

func TestLocksNeedNoCommandThatServicesKeepToThemselves(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	bed.Do(nil, "acl", "setuser", "tenant", "on", ">p", "~*", "&*", "+@all", "-@admin", "-@dangerous", "-client", "-script", "+info")
	var urls []string
	for _, addr := range bed.Addrs() {
		urls = append(urls, "redis://tenant:p@"+addr)
	}
	exercise(t, openURLs(t, urls), channels(t, bed))
	if denied, err := bed.Redis[x].ACLLog(t.Context(), 10).Result(); err != nil || len(denied) > 0 {
		t.Fatalf("denied: %+v, %v", denied, err)
	}
}
