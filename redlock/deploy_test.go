package redlock_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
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

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/redlock"
)

func openURLs(t *testing.T, urls []string, opts ...redlock.Option) *redlock.Client {
	t.Helper()
	c, err := redlock.Open(urls, append([]redlock.Option{redlock.WithNodeTimeout(5 * time.Second)}, opts...)...)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// exercise runs every operation of a lease, and a hand-over to a waiter.
func exercise(t *testing.T, c *redlock.Client, subscribers func() int) {
	t.Helper()
	first, err := c.AcquireAll(locktest.Context(t), []string{name, "other"}, long)
	must(t, err)
	must(t, first.Extend(t.Context(), maxTTL))
	second := waiting(t, c, long)
	eventually(t, "a subscribed waiter", func() bool {
		holder, _ := c.Inspect(t.Context(), name)
		return holder.Token == first.Token() && holder.Waiters == 1 && subscribers() > 0
	})
	must(t, first.Release(t.Context()))
	lease := second()
	wantAbove(t, lease, first)
	must(t, lease.Release(t.Context()))
}

func channels(t *testing.T, bed *locktest.Bed) func() int {
	return func() (n int) {
		for _, r := range bed.Redis {
			n += len(r.PubSubChannels(t.Context(), "*redfence:wake:*").Val())
		}
		return n
	}
}

func freePort(t *testing.T) *testbed.Port {
	port, err := testbed.ReservePort()
	must(t, err)
	t.Cleanup(func() { must(t, port.Close()) })
	return port
}

func certify(t *testing.T, ca *tls.Certificate) (tls.Certificate, string) {
	path := filepath.Join(t.TempDir(), "cert.pem")
	cert, err := testbed.Certify(path, ca)
	must(t, err)
	return cert, path
}

func TestTLSWithAPrivateCAAndClientCertificates(t *testing.T) {
	t.Parallel()
	ca, caFile := certify(t, nil)
	_, serverFile := certify(t, &ca)
	clientCert, _ := certify(t, &ca)
	port := freePort(t)
	bed := locktest.NewBed(t, 1, "--tls-port", strconv.Itoa(port.Number), "--tls-ca-cert-file", caFile,
		"--tls-cert-file", serverFile, "--tls-key-file", serverFile, "--tls-auth-clients", "yes")
	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	url, full := []string{"rediss://" + port.Addr()}, redlock.WithTLS(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{clientCert}})

	// This dial loads the system's authorities, which takes seconds on a busy machine.
	wantErr(t, refused(t, openURLs(t, url, redlock.WithNodeTimeout(locktest.Patience)), name), redlock.ErrNoQuorum, "certificate")
	wantErr(t, refused(t, openURLs(t, url, redlock.WithTLS(&tls.Config{RootCAs: roots})), name), redlock.ErrNoQuorum)
	exercise(t, openURLs(t, url, full), channels(t, bed))

	// A server closes idle connections. The next call must not fail on one.
	for _, c := range []*redlock.Client{openURLs(t, []string{port.Addr()}, full), openURLs(t, bed.Addrs())} {
		comeAndGo(t, c)
		time.Sleep(50 * time.Millisecond)
		bed.Do(nil, "client", "kill", "type", "normal")
		take(t, c, rand.Text())
	}
}

func documentedACL(t *testing.T) (line []any) {
	page, err := os.ReadFile("../docs/deployments.md")
	must(t, err)
	for _, word := range strings.Fields(string(regexp.MustCompile(`(?m)^ACL SETUSER .*`).Find(page))) {
		line = append(line, word)
	}
	return line
}

func TestDocumentedACLUserIsEnough(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 3)
	bed.Do(nil, documentedACL(t)...)
	var urls []string
	for _, addr := range bed.Addrs() {
		urls = append(urls, "redis://redfence:PASSWORD@"+addr)
	}
	c := openURLs(t, urls, redlock.WithPrefix("locks:"))
	comeAndGo(t, c)
	bed.Kill(z)
	bed.Do([]int{x}, "hincrby", "locks:redfence:state", "floor", 100) // so that Confirm runs too
	exercise(t, c, channels(t, bed))

	if denied, err := bed.Redis[x].ACLLog(t.Context(), 10).Result(); err != nil || len(denied) > 0 {
		t.Fatalf("denied: %+v, %v", denied[0], err)
	}
	bed.Restart(z)
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	bed := locktest.NewBed(t, 1, "--unixsocket", socket)
	exercise(t, openURLs(t, []string{"unix://" + socket}), channels(t, bed))
}

func TestSentinelGroupAsOneMasterThroughAFailover(t *testing.T) {
	t.Parallel()
	plain, pair := locktest.NewBed(t, 2), locktest.NewBed(t, 2, "--repl-diskless-sync-delay", "0")
	host, primaryPort, _ := net.SplitHostPort(pair.Addrs()[0])
	pair.Do([]int{1}, "replicaof", host, primaryPort)
	eventually(t, "replication", func() bool {
		return strings.Contains(pair.Redis[0].Info(t.Context(), "replication").Val(), "state=online")
	})

	port, conf := freePort(t), filepath.Join(t.TempDir(), "sentinel.conf")
	must(t, os.WriteFile(conf, fmt.Appendf(nil, "bind 127.0.0.1\nport %d\nsentinel monitor third %s %s 1\n"+
		"sentinel down-after-milliseconds third 2000\nsentinel failover-timeout third 3000\n", port.Number, host, primaryPort), 0o600))
	binary, err := testbed.FindBinary()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), binary, conf, "--sentinel") // what redis-sentinel runs
	cmd.SysProcAttr = testbed.ChildAttr()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	eventually(t, "Sentinel to answer", func() bool { return testbed.Answers(port.Addr()) })
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: port.Addr()})
	defer func() { must(t, sentinel.Close()) }()
	eventually(t, "Sentinel to know the replica", func() bool {
		replicas := sentinel.Replicas(t.Context(), "third").Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok"
	})

	c := openURLs(t, append(plain.Addrs(), "redis+sentinel://"+port.Addr()+"?master_name=third"))
	exercise(t, c, channels(t, pair))
	before := comeAndGo(t, c)

	// The replica may have missed votes, so it catches up like a restarted master.
	mark := pair.Redis[0].HGet(t.Context(), "redfence:state", "mark").Val()
	pair.Kill(0)
	eventually(t, "a new Admit", func() bool {
		now := pair.Redis[1].HGet(t.Context(), "redfence:state", "mark").Val()
		return now != "" && now != mark
	})
	locktest.AwaitState(t, c, redlock.Voting, z)
	plain.Kill(x)
	wantAbove(t, comeAndGo(t, c), before)
	plain.Restart(x)
}

func TestClusterAsOneMaster(t *testing.T) {
	t.Parallel()
	cluster := &locktest.Bed{}
	var first []any
	for i := range 2 {
		bus := freePort(t)
		node := locktest.NewBed(t, 1, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus.Number))
		must(t, node.Redis[0].ClusterAddSlotsRange(t.Context(), i*8192, i*8192+8191).Err())
		if host, port, _ := net.SplitHostPort(node.Addrs()[0]); i == 0 {
			first = []any{"cluster", "meet", host, port, bus.Number}
		} else {
			node.Do(nil, first...)
		}
		cluster.Group, cluster.Redis = append(cluster.Group, node.Group...), append(cluster.Redis, node.Redis...)
	}
	for _, node := range cluster.Redis {
		eventually(t, "the cluster", func() bool { return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}

	url := []string{"redis+cluster://" + cluster.Addrs()[0]}
	_, err := redlock.Open(url, redlock.WithPrefix("locks:"))
	wantErr(t, err, redlock.ErrConfig, "hash tag")
	for _, addr := range cluster.Addrs() {
		_, err = openURLs(t, []string{addr}).Acquire(locktest.Context(t), name)
		wantErr(t, err, redlock.ErrNoQuorum, "Redis Cluster", "hash tag")
	}
	for _, prefix := range []string{"{a}", "{b}"} { // one on each node
		exercise(t, openURLs(t, url, redlock.WithPrefix(prefix)), channels(t, cluster))
	}
}

func TestClusterAsOneMasterThroughAFailover(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	start := func(bus *testbed.Port) *locktest.Bed {
		return locktest.NewBed(t, 1, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus.Number), "--repl-diskless-sync-delay", "0")
	}
	bus := freePort(t)
	primary, replica := start(bus), start(freePort(t))
	must(t, primary.Redis[0].ClusterAddSlotsRange(ctx, 0, 16383).Err())
	host, port, _ := net.SplitHostPort(primary.Addrs()[0])
	replica.Do(nil, "cluster", "meet", host, port, bus.Number)
	id, _ := primary.Redis[0].Do(ctx, "cluster", "myid").Text()
	eventually(t, "the meeting", func() bool { return replica.Redis[0].ClusterReplicate(ctx, id).Err() == nil })
	eventually(t, "the replica", func() bool {
		return strings.Contains(replica.Redis[0].Info(ctx, "replication").Val(), "link_status:up") &&
			strings.Contains(primary.Redis[0].ClusterInfo(ctx).Val(), "cluster_state:ok")
	})

	// The client has the documented rights. By itself it would reload the slots after a minute.
	for _, node := range []*locktest.Bed{primary, replica} {
		node.Do(nil, append(documentedACL(t), "allkeys", "+cluster|slots", "+command")...)
	}
	url := fmt.Sprintf("redis+cluster://redfence:PASSWORD@%s?addr=%s", primary.Addrs()[0], replica.Addrs()[0])
	c := openURLs(t, []string{url}, redlock.WithPrefix("{a}"), redlock.WithMaxTTL(2*time.Second))
	before := obtain(t, c, name)
	primary.Kill(0)
	replica.Do(nil, "cluster", "failover", "takeover")
	wantAbove(t, obtain(t, c, name), before)
}
