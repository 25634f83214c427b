package network_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
)

// bed is one master, two clients with a link each, and a direct connection.
type bed struct {
	*network.Network
	first, second, direct *redis.Client
}

func newBed(t *testing.T) bed {
	t.Helper()
	t.Parallel()
	masters, err := testbed.StartProcesses(1, testbed.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, masters.Close()) })
	n, err := network.New(2, masters.Addrs())
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	open := func(addrs []string) *redis.Client {
		c := redis.NewClient(&redis.Options{Addr: addrs[0], MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true, ReadTimeout: time.Minute})
		t.Cleanup(func() { _ = c.Close() })
		must(t, c.Ping(t.Context()).Err())
		return c
	}
	return bed{n, open(n.Addrs(0)), open(n.Addrs(1)), open(masters.Addrs())}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b bed) has(t *testing.T, key string) bool {
	t.Helper()
	n, err := b.direct.Exists(t.Context(), key).Result()
	must(t, err)
	return n == 1
}

func TestSilentLinkDeliversLateAndSparesOtherClients(t *testing.T) {
	b := newBed(t)
	must(t, b.Set(0, 0, network.Condition{Silent: true}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := b.first.Set(ctx, "late", 1, 0).Err(); err == nil || b.has(t, "late") {
		t.Fatalf("a request passed a silent link: %v", err)
	}
	must(t, b.second.Ping(t.Context()).Err())

	must(t, b.SetAll(network.Condition{}))
	for deadline := time.Now().Add(time.Minute); !b.has(t, "late"); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the request never arrived")
		}
	}
}

func TestRefusedLinkComesBackAtItsAddress(t *testing.T) {
	b := newBed(t)
	must(t, b.Set(0, 0, network.Condition{Refused: true}))
	if err := b.first.Set(t.Context(), "k", 1, 0).Err(); err == nil || b.has(t, "k") {
		t.Fatalf("a request passed a refused link: %v", err)
	}
	must(t, b.Set(0, 0, network.Condition{}))
	must(t, b.first.Ping(t.Context()).Err())
}

func TestRequestRunsThoughItsReplyIsLost(t *testing.T) {
	b := newBed(t)
	must(t, b.Set(0, 0, network.Condition{ReplyLoss: 1}))
	if err := b.first.Set(t.Context(), "k", 1, 0).Err(); err == nil || !b.has(t, "k") {
		t.Fatalf("want an error and the key, got %v and %v", err, b.has(t, "k"))
	}
}

func TestDelayAppliesInBothDirections(t *testing.T) {
	b := newBed(t)
	must(t, b.SetAll(network.Condition{Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond}))
	start := time.Now()
	must(t, b.first.Ping(t.Context()).Err())
	if took := time.Since(start); took < 80*time.Millisecond {
		t.Fatalf("a round trip took only %v", took)
	}
}
