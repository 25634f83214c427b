package fault

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
	"github.com/redfence/redfence/internal/wire"
)

// Clients are the processes that use the lock.
type Clients interface {
	// Catch waits for the next holder in a workload, and keeps it between its
	// read and its write until Resume. Its lease is over within ttl.
	Catch(ctx context.Context, workload string) (client int, ttl time.Duration, err error)
	Pause(client int) error
	Resume(client int) error
	Kill(client int) error
	Start(client int) error
}

// An Injector does harm to one run.
type Injector struct {
	Masters []cluster.Master
	Network *network.Network
	Clients Clients
	Clock   history.Clock
	// Began and Ended hear of each fault, from several goroutines.
	Began, Ended func(history.Fault)

	restores   []func() error
	inSnapshot []bool // whether each snapshot knows of a grant
}

// Run injects the plan's tracks, and returns when every fault has been undone.
// A step that is late is still run. Once ctx ends, the rest are reported as
// never fired.
func (in *Injector) Run(ctx context.Context, plan Plan) error {
	if slices.ContainsFunc(slices.Concat(plan.Tracks...), func(s Step) bool { return s.Kind == history.RestartOld }) {
		for _, m := range in.Masters {
			in.inSnapshot = append(in.inSnapshot, knowsOfGrant(ctx, m))
			restore, err := m.Snapshot()
			if err != nil {
				return err
			}
			in.restores = append(in.restores, restore)
		}
	}
	in.track(ctx, plan.Opening)
	return cluster.Each(plan.Tracks, func(steps []Step) error {
		in.track(ctx, steps)
		return nil
	})
}

func (in *Injector) track(ctx context.Context, steps []Step) {
	start := in.Clock.Now()
	for _, step := range steps {
		sleep(ctx, start+step.Start-in.Clock.Now())
		in.Ended(in.inject(ctx, step))
		sleep(ctx, step.Rest)
	}
}

func (in *Injector) inject(ctx context.Context, step Step) history.Fault {
	f, length := step.Fault, step.End-step.Start
	err := context.Cause(ctx)
	if step.Workload != "" && err == nil {
		var client int
		var ttl time.Duration
		client, ttl, err = in.Clients.Catch(ctx, step.Workload)
		f.Clients = []int{client}
		if f.Kind == history.PauseClient {
			length = ttl + length/2
		}
	}
	if f.Kind.LosesState() {
		f.Remember = in.remembering(ctx, f)
	}
	f.Start = in.Clock.Now()
	if err != nil {
		// It names no victim, so that it excuses nothing.
		return history.Fault{Kind: f.Kind, Span: history.Span{Start: f.Start, End: f.Start}, Error: err.Error()}
	}

	in.Began(f)
	do, undo := in.actions(step, f.Clients)
	if err = do(); err == nil {
		sleep(ctx, length)
	}
	if err = errors.Join(err, undo()); err != nil {
		f.Error = err.Error()
	}
	f.End = in.Clock.Now()
	return f
}

func (in *Injector) actions(step Step, clients []int) (do, undo func() error) {
	numbered := func(act func(i int) error) func() error {
		return func() error { return cluster.Each(step.Masters, act) }
	}
	masters := func(act func(cluster.Master) error) func() error {
		return numbered(func(i int) error { return act(in.Masters[i]) })
	}
	clocks := func(offset time.Duration) func() error {
		return masters(func(m cluster.Master) error { return m.(cluster.Stepper).StepClock(offset) })
	}
	links := func(c network.Condition) func() error {
		return func() error {
			return cluster.Each(step.Links, func(l Link) error { return in.Network.Set(l.Client, l.Master, c) })
		}
	}
	holder := func(act func(client int) error) func() error {
		return func() error { return act(clients[0]) }
	}

	switch step.Kind {
	case history.Kill, history.MajorityDown:
		return masters(cluster.Master.Kill), masters(cluster.Master.Start)
	case history.RestartEmpty, history.RollingRestart:
		return masters(cluster.Master.Wipe), masters(cluster.Master.Start)
	case history.RestartOld:
		return numbered(func(i int) error { return in.restores[i]() }), masters(cluster.Master.Start)
	case history.Flush:
		return masters(cluster.Flush), nothing
	case history.FullMaster:
		return masters(cluster.Fill), masters(cluster.Drain)
	case history.RotatedPassword:
		return masters(cluster.Rotate), masters(cluster.RotateBack)
	case history.Failover:
		failovers := make([]cluster.Failover, len(in.Masters))
		for i, m := range in.Masters {
			failovers[i] = cluster.Failover{Master: m, Lag: step.Lag, Route: func(addr string) { in.Network.Route(i, addr) }}
		}
		return numbered(func(i int) error { return failovers[i].Away() }), numbered(func(i int) error { return failovers[i].Back() })
	case history.ForgottenFlows:
		return func() error {
			for _, l := range step.Links {
				in.Network.Forget(l.Client, l.Master, step.Reset)
			}
			return nil
		}, nothing
	case history.PauseMaster:
		return masters(cluster.Master.Pause), masters(cluster.Master.Resume)
	case history.Disconnect:
		return masters(func(m cluster.Master) error { return m.(cluster.Disconnecter).Disconnect() }),
			masters(func(m cluster.Master) error { return m.(cluster.Disconnecter).Connect() })
	case history.ClockStep:
		return clocks(step.Step), clocks(0)
	case history.PauseClient:
		return holder(in.Clients.Pause), holder(in.Clients.Resume)
	case history.KillClient:
		return holder(in.Clients.Kill), holder(in.Clients.Start)
	default:
		return links(step.Condition), links(network.Condition{})
	}
}

// remembering returns the masters that will still know of a grant after the
// loss. It looks beforehand: afterwards a cold start may have given them one.
func (in *Injector) remembering(ctx context.Context, loss history.Fault) (masters []int) {
	for i, m := range in.Masters {
		hit := slices.Contains(loss.Masters, i) && loss.Kind != history.Failover // a replica has all but the last moment
		if hit && loss.Kind == history.RestartOld && in.inSnapshot[i] || !hit && knowsOfGrant(ctx, m) {
			masters = append(masters, i)
		}
	}
	return masters
}

// knowsOfGrant is false in doubt, and for any lock but Redfence.
func knowsOfGrant(ctx context.Context, m cluster.Master) bool {
	client := cluster.Dial(m.Addr())
	defer func() { _ = client.Close() }()
	return client.HExists(ctx, wire.StateKey(""), "longest").Val()
}

func nothing() error { return nil }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
