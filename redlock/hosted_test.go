package redlock_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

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

func TestClientWarnsOnceOfAMasterThatCanEvict(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Do([]int{x}, "config", "set", "maxmemory", "100mb")
	bed.Do([]int{x, y}, "config", "set", "maxmemory-policy", "volatile-lru") // Y has no limit to reach
	var log logbook
	c := bed.Open(log.option())
	comeAndGo(t, c)
	log.await(t, "evict")
	bed.Restart(x)
	bed.Do([]int{x}, "config", "set", "maxmemory", "100mb")
	bed.Do([]int{x}, "config", "set", "maxmemory-policy", "volatile-lru")
	locktest.AwaitState(t, c, redlock.Voting, x, y, z)
	must(t, c.Close())
	if warnings := regexp.MustCompile(`WARN.* can evict .*master=(\S+)`).FindAllStringSubmatch(log.String(), -1); len(warnings) != 1 || warnings[0][1] != bed.Addrs()[x] {
		t.Fatal(log.String())
	}
}

func TestMastersThatFillUpAndEvictGiveNoSecondHolder(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3, "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru")
	take(t, bed.Open(), name)
	bed.AwaitHolding(name, 3)
	bed.Do(nil, "config", "set", "maxmemory", 1)
	bed.AwaitHolding(name, 0)
	bed.Do(nil, "config", "set", "maxmemory", "100mb")
	wantErr(t, refused(t, bed.Open(), name), redlock.ErrNoQuorum, "sits out")
}

func TestMasterThatCannotWriteIsNotShownAsVoting(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*testing.T, *locktest.Bed){
		"OOM":        func(_ *testing.T, bed *locktest.Bed) { bed.Do(nil, "config", "set", "maxmemory", 1) },
		"NOREPLICAS": func(_ *testing.T, bed *locktest.Bed) { bed.Do(nil, "config", "set", "min-replicas-to-write", 1) },
		"READONLY":   func(t *testing.T, bed *locktest.Bed) { bed.Do(nil, "replicaof", "127.0.0.1", freePort(t).Number) },
		"MISCONF": func(t *testing.T, bed *locktest.Bed) {
			must(t, os.RemoveAll(bed.Group[0].(*testbed.Process).Dir()))
			bed.Do(nil, "config", "set", "save", "3600 1")
			bed.Do(nil, "bgsave")
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			bed := locktest.NewBed(t, 1)
			var log logbook
			c := bed.Open(redlock.WithTrustedPersistence(), log.option()) // whose script reads no INFO
			comeAndGo(t, c)
			spoil(t, bed)
			log.await(t, cause) // with no call
			for _, c := range []*redlock.Client{c, c, bed.Open()} {
				statuses, err := c.Status(locktest.Context(t))
				if wantErr(t, err, redlock.ErrNoQuorum, cause); statuses[0].State != redlock.Down {
					t.Fatalf("%+v", statuses)
				}
				time.Sleep(50 * time.Millisecond) // for a probe, which writes nothing
			}
			if _, later, _ := strings.Cut(log.String(), cause); strings.Contains(later, "master votes") {
				t.Fatal(log.String())
			}
		})
	}
}
