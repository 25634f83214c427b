package admin

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// oldClient is a client of the three, whose sit-outs outlast the test.
func oldClient(t *testing.T, servers testbed.Group, more ...redlock.Option) *redlock.Client {
	client := must(redlock.Open(servers.Addrs(), append(more, redlock.WithMaxTTL(time.Hour), redlock.WithNodeTimeout(testSettings.NodeTimeout))...))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// dieInTheWait leaves the masters sealed.
func dieInTheWait(t *testing.T, r Regroup) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	duringWait(&r, cancel)
	if _, err := r.Run(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("Run: %v", err)
	}
}

func TestALeaseOutlivesAnAbortedRegroup(t *testing.T) {
	for name, options := range map[string][]redlock.Option{"format 1": {redlock.WithFormat1()}, "format 2": nil} {
		t.Run(name, func(t *testing.T) {
			servers, r := shrink(t)
			lease := must(oldClient(t, servers, options...).Acquire(t.Context(), "job", redlock.WithTTL(time.Hour)))
			dieInTheWait(t, r)
			dieInTheWait(t, r)
			if unsealed := must(r.Abort(t.Context())); len(unsealed) != 3 {
				t.Fatalf("unsealed %v", unsealed)
			}

			rival := oldClient(t, servers)
			must(AwaitAll(t.Context(), rival, time.Nanosecond, t.Logf))
			_, err := rival.TryAcquire(t.Context(), "job")
			locktest.WantErr(t, err, redlock.ErrHeld)
			locktest.Must(t, lease.Err())
			must(operator(t, servers).Break(t.Context(), "job", 0))
			if next := must(rival.Acquire(t.Context(), "job")); next.Token() <= lease.Token() {
				t.Errorf("token %d after %d", next.Token(), lease.Token())
			}
		})
	}
}

func operator(t *testing.T, servers testbed.Group) *Group {
	group := must(Open(servers.Addrs(), testSettings))
	t.Cleanup(group.Close)
	return group
}

func TestAMasterThatRestartedWhileSealedSitsOutAfterAnAbort(t *testing.T) {
	servers, r := shrink(t)
	client := oldClient(t, servers)
	must(client.Acquire(t.Context(), "job"))
	must(AwaitAll(t.Context(), client, time.Minute, t.Logf))
	locktest.Must(t, client.Close()) // it would catch the masters up
	dieInTheWait(t, r)

	// One keeps its seal, and one is given another.
	must(dial(t, r.Old[0]).Save(t.Context()).Result())
	locktest.Must(t, errors.Join(servers[0].Kill(), servers[0].Start(), servers[1].Wipe(), servers[1].Start()))
	dieInTheWait(t, r)
	must(r.Abort(t.Context()))

	states, err := oldClient(t, servers).Status(t.Context())
	locktest.WantErr(t, err, redlock.ErrNoQuorum)
	for i, want := range []redlock.MasterState{redlock.SittingOut, redlock.SittingOut, redlock.Voting} {
		if states[i].State != want {
			t.Errorf("master %d is %s, want %s", i, Describe(states[i]), want)
		}
	}
}

func TestARegroupThatStillRunsEndsAfterAnAbort(t *testing.T) {
	servers, r := shrink(t)
	must(operator(t, servers).ForceAdmit(t.Context()))
	duringWait(&r, func() { must(r.Abort(t.Context())) })
	if _, err := r.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "--abort or by") {
		t.Errorf("Run: %v", err)
	}
	must(oldClient(t, servers).TryAcquire(t.Context(), "job"))
}

// The new group opens, and then loses the only master that shows it. The two
// that leave never hear of that, and would be a majority of the old group.
func TestNoAbortOnceAnOpenMayHaveArrived(t *testing.T) {
	servers, r := shrink(t)
	must(operator(t, servers).ForceAdmit(t.Context()))
	core := protocol.NewClient(protocol.Config{Addrs: make([]string, 4), Regrouper: true, Random: rand.New(rand.NewPCG(1, 2))})
	masters, now := slices.Concat(r.New, r.Old), time.Now()
	change := &protocol.Regroup{OldSize: 3, NewSize: 1, NewMaxTTL: time.Millisecond}
	for _, step := range []func(*protocol.Client, protocol.Caller) protocol.Operation{change.Plan, change.Seal, change.Open} {
		step(core.At(protocol.Now{Time: now}), nil)
		now = now.Add(time.Hour)
		core.At(protocol.Now{Time: now}).Tick()
		for len(core.Out.Sends) > 0 {
			send := core.Out.Sends[0]
			core.Out.Sends = core.Out.Sends[1:]
			for i, m := range masters {
				if b := batchOf(send.Request); send.To.Has(i) && !slices.Contains(b.Encode(head), any("dismiss")) {
					core.Answer(i, exchange(t, m, b))
				}
			}
		}
	}
	if opened, left := field(t, r.New[0], "size"), field(t, r.Old[0], "size"); opened != 1 || left != wire.Regrouping {
		t.Fatalf("the sizes are %d and %d", opened, left)
	}
	locktest.Must(t, errors.Join(servers[2].Wipe(), servers[2].Start()))

	dieInTheWait(t, r) // a second seal is as final as the first
	_, err := r.Abort(t.Context())
	locktest.WantErr(t, err, protocol.ErrNoReturn)
	exchange(t, r.Old[0], batchOf(wire.Unseal())) // of an abort that looked earlier
	if size := field(t, r.Old[0], "size"); size != wire.Regrouping {
		t.Errorf("a master of the old group has size %d", size)
	}
	must(r.Run(t.Context()))
}

var head = wire.NewHead("", 0, "")

func batchOf(request *wire.Request) *wire.Batch {
	b := &wire.Batch{Requests: []*wire.Request{request}, Stance: wire.NewStance(wire.Looks, 0, 0, time.Second, 1)}
	b.Arrange(0)
	return b
}

func exchange(t *testing.T, m endpoint.Endpoint, b *wire.Batch) []wire.Answer {
	_, answers, err := b.Decode(must(dial(t, m).Do(t.Context(), wire.WithSource(b.Encode(head))...).Result()))
	return must(answers, err)
}
