package admin

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

var testSettings = Settings{MaxTTL: 50 * time.Millisecond, NodeTimeout: 30 * time.Second, DriftFactor: 0.01}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shrink returns three servers, and a regroup that keeps the last.
func shrink(t *testing.T) (testbed.Group, Regroup) {
	t.Parallel()
	servers := must(testbed.StartProcesses(3, testbed.Config{}))
	t.Cleanup(func() { _ = servers.Close() })
	addrs := servers.Addrs()
	return servers, Regroup{Settings: testSettings, Old: must(Parse(addrs)), New: must(Parse(addrs[2:])), NewMaxTTL: testSettings.MaxTTL, Say: t.Logf}
}

// duringWait calls fn each time the masters have been sealed.
func duringWait(r *Regroup, fn func()) {
	r.Say = func(format string, _ ...any) {
		if strings.HasPrefix(format, "sealed") {
			fn()
		}
	}
}

func dial(t *testing.T, m endpoint.Endpoint) redis.UniversalClient {
	client := m.NewClient(endpoint.Config{Timeout: testSettings.NodeTimeout})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func field(t *testing.T, m endpoint.Endpoint, name string) int64 {
	return must(strconv.ParseInt(dial(t, m).HGet(t.Context(), wire.StateKey(""), name).Val(), 10, 64))
}

func TestALeavingMasterThatLosesItsSealRestartsTheWait(t *testing.T) {
	servers, r := shrink(t)
	waits := 0
	duringWait(&r, func() {
		if waits++; waits == 1 {
			if err := errors.Join(servers[0].Wipe(), servers[0].Start()); err != nil {
				t.Fatal(err)
			}
		}
	})
	say := r.Say
	r.Say = func(format string, _ ...any) {
		if size := field(t, r.New[0], "size"); size != wire.Regrouping {
			t.Errorf("the new group opened, with size %d, while an old client could hold a lease", size)
		}
		say(format)
	}
	if left, err := r.Run(t.Context()); err != nil || len(left) != 2 || waits != 2 {
		t.Fatalf("retired %v after %d waits: %v", left, waits, err)
	}
	if size := field(t, r.Old[0], "size"); size != wire.Retired {
		t.Errorf("the restarted master has size %d", size)
	}
}

func TestNothingOpensWhileASealCannotBeChecked(t *testing.T) {
	servers, r := shrink(t)
	duringWait(&r, func() { _ = servers[0].Kill() })
	if _, err := r.Run(t.Context()); !errors.Is(err, redlock.ErrNoQuorum) {
		t.Errorf("Run: %v", err)
	}
	if size := field(t, r.New[0], "size"); size != wire.Regrouping {
		t.Errorf("the new master has size %d", size)
	}
}

func TestALateOpenDoesNotApplyToALaterSeal(t *testing.T) {
	_, r := shrink(t)
	client := dial(t, r.New[0])
	run := func(request *wire.Request) *wire.State {
		b := wire.Batch{Requests: []*wire.Request{request}, Stance: wire.NewStance(wire.Looks, 0, 0, time.Second, 1)}
		b.Arrange(0)
		state, _, err := b.Decode(must(client.Do(t.Context(), wire.WithSource(b.Encode(wire.NewHead("", 0, "")))...).Result()))
		return must(state, err)
	}
	first := run(wire.Seal())
	run(wire.Seal())
	run(wire.Open(first, 1, 1, time.Millisecond, 2))
	if size := field(t, r.New[0], "size"); size != wire.Regrouping {
		t.Errorf("the master has size %d", size)
	}
}

func TestTheFloorIsPastTheClockWhenNoCounterIsHeard(t *testing.T) {
	_, r := shrink(t)
	before := time.Now().UnixMicro()
	must(r.Run(t.Context()))
	if floor := field(t, r.New[0], "floor"); floor < before {
		t.Errorf("the floor is %d, below the clock's %d", floor, before)
	}
}

func TestRegroupWithoutInfoNeedsTrustedPersistence(t *testing.T) {
	servers, r := shrink(t)
	for _, m := range r.Old {
		must(dial(t, m).Do(t.Context(), "acl", "setuser", "default", "-info").Result())
	}
	if _, err := r.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "--trust-persistence") {
		t.Fatalf("Run: %v", err)
	}
	r.TrustPersistence = true
	must(r.Run(t.Context()))
	client := must(redlock.Open(servers.Addrs()[2:], redlock.WithTrustedPersistence(), redlock.WithNodeTimeout(testSettings.NodeTimeout)))
	defer func() { _ = client.Close() }()
	must(client.TryAcquire(t.Context(), "job"))
}
