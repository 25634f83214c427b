package network_test

import (
	"context"
	"errors"
	"os"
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

func TestAForgottenFlowIsDeadAndANewOneWorks(t *testing.T) {
	b := newBed(t)
	b.Forget(0, 0, false)
	b.Forget(1, 0, true)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := b.first.Set(ctx, "k", 1, 0).Err(); !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("want silence, got %v", err)
	}
	if err := b.second.Set(t.Context(), "k", 1, 0).Err(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("want a reset, got %v", err)
	}
	must(t, b.first.Ping(t.Context()).Err())
	must(t, b.second.Ping(t.Context()).Err())
	if b.has(t, "k") {
		t.Error("a request passed a forgotten flow")
	}
}

func TestRouteMovesOnlyNewConnections(t *testing.T) {
	b := newBed(t)
	other, err := testbed.StartProcesses(1, testbed.Config{})
	must(t, err)
	defer func() { must(t, other.Close()) }()
	b.Route(0, other[0].Addr())
	fresh := redis.NewClient(&redis.Options{Addr: b.Addrs(0)[0]})
	defer func() { must(t, fresh.Close()) }()
	must(t, b.first.Set(t.Context(), "old", 1, 0).Err())
	must(t, fresh.Set(t.Context(), "new", 1, 0).Err())
	if !b.has(t, "old") || b.has(t, "new") {
		t.Errorf("the first server has old: %v, new: %v", b.has(t, "old"), b.has(t, "new"))
	}
}
