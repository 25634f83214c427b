// Package runner conducts one run: it starts servers and clients, injects the
// faults, heals, waits for progress, and returns the history.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/chaos/internal/fault"
	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/container"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
)

const (
	pollInterval = 100 * time.Millisecond
	stallAfter   = 100 * time.Millisecond // how late a poll must be to count as a stall
	hostStep     = 2 * time.Millisecond   // leases allow for this much, whatever their TTL
)

// Config describes a run.
type Config struct {
	history.Run
	Duration  time.Duration
	Faults    []history.FaultKind
	Guard     bool
	Image     container.Image
	Progress  *log.Logger
	ClientLog *os.File // takes what clients print, such as a panic
}

type run struct {
	Config
	origin   history.Origin
	clock    history.Clock
	plan     fault.Plan
	recorder recorder
	cluster  *cluster.Cluster
	network  *network.Network
	troubled atomic.Int64 // until this time of the run
}

// Run leaves nothing running. It returns a history whenever clients have
// started, even with an error.
func Run(ctx context.Context, config Config) (_ *history.History, err error) {
	r := &run{Config: config, recorder: recorder{history: history.History{Run: config.Run}}}
	r.plan = fault.Draw(fault.Config{
		Seed: r.Seed, Kinds: r.Faults, Workloads: r.Workloads, Masters: r.Masters, Clients: r.Clients,
		Duration: r.Duration, MaxTTL: r.MaxTTL, Slow: r.Backend == cluster.Docker,
	})
	r.cluster, err = cluster.Start(ctx, cluster.Config{
		Backend: r.Backend, Masters: r.Masters, Image: r.Image, FakeClock: slices.Contains(r.Faults, history.ClockStep),
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.cluster.Close()) }()
	if r.network, err = network.New(r.Clients, r.cluster.Addrs()); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.network.Close()) }()
	r.Progress.Printf("%d masters (%s), %d clients of the %s lock", r.Masters, r.cluster.About, r.Clients, r.Lock)

	r.origin = history.NewOrigin()
	r.clock = history.NewClock(r.origin)
	began := steadyNow()
	err = r.work(ctx)
	r.readBack()
	h := r.finish(began)
	if err != nil {
		h.Run.Error = err.Error()
	}
	return h, err
}

// work runs the clients through faults and healing.
func (r *run) work(ctx context.Context) (err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	clients := &clients{
		configs: r.clientConfigs(), clock: r.clock, recorder: &r.recorder, log: r.ClientLog, patience: r.patience(), crashed: abort,
		running: make([]atomic.Pointer[process], r.Clients), caught: make(chan catch, 2*r.Clients),
	}
	defer func() { err = errors.Join(err, clients.stop(), context.Cause(ctx)) }()
	for client := range r.Clients {
		if err := clients.Start(client); err != nil {
			return err
		}
	}
	if !r.await(ctx, 0, r.patience(), everyClientGranted) && ctx.Err() == nil {
		return fmt.Errorf("even with no faults, some client got no lock within %v: if the machine is busy, raise --max-ttl", r.patience())
	}

	end := r.clock.Now() + r.Duration
	injector := fault.Injector{
		Masters: r.cluster.Masters, Network: r.network, Clients: clients, Clock: r.clock,
		Began: r.began,
		Ended: func(f history.Fault) { r.recorder.edit(func(h *history.History) { h.Faults = append(h.Faults, f) }) },
	}
	if err := r.inject(ctx, &injector, clients); err != nil {
		return err
	}
	r.recorder.edit(func(h *history.History) { h.Run.Healed = r.clock.Now() })
	r.say("healed")

	// Past the limit only traffic can still change a verdict.
	limit := check.ProgressLimit(r.recorder.snapshot(0))
	r.await(ctx, end, max(end-r.clock.Now(), 0)+max(limit, r.patience()), func(h *history.History) bool {
		late := h.Run.End > h.Run.Healed+limit
		return check.Busy(h) && (late || check.Progress(h).Verdict == check.Held)
	})
	return nil
}

// inject watches the machine closely while the faults go on, if that will be asked.
func (r *run) inject(ctx context.Context, injector *fault.Injector, clients *clients) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if r.Steady && len(r.plan.Opening) > 0 {
		watcher.Go(func() { r.watch(ctx, clients) })
	}
	return injector.Run(ctx, r.plan)
}

// patience bounds each wait for something that should take a moment.
func (r *run) patience() time.Duration { return 20*time.Second + 10*r.MaxTTL }

func (r *run) clientConfigs() []workload.Config {
	configs := make([]workload.Config, r.Clients)
	for i := range configs {
		configs[i] = workload.Config{
			Client: i, Seed: r.Seed, Lock: r.Lock, Masters: r.network.Addrs(i), Store: r.cluster.Store, Guard: r.Guard,
			Workloads: r.Workloads, Clients: r.Clients, Duration: r.Duration, MaxTTL: r.MaxTTL, Origin: r.origin, Rate: 1,
		}
	}
	for _, drift := range r.plan.Drifts {
		configs[drift.Clients[0]].Rate = drift.Rate
		r.say(drift.What())
	}
	return configs
}

func (r *run) say(what string) {
	r.Progress.Printf("%6.1fs %6d grants  %s", r.clock.Now().Seconds(), r.recorder.grants.Load(), what)
}

func everyClientGranted(h *history.History) bool {
	granted := make(map[int]bool)
	for _, a := range h.Granted() {
		granted[a.Client] = true
	}
	return len(granted) == h.Run.Clients
}

// await polls until done, but at least until the time from. No fault is active, so it
// records when the test is not fair: this machine is slow, or a master is slow or dead.
func (r *run) await(ctx context.Context, from, timeout time.Duration, done func(*history.History) bool) bool {
	for deadline := r.clock.Now() + timeout; ctx.Err() == nil; {
		now := r.clock.Now()
		if now >= from && done(r.recorder.snapshot(now)) {
			return true
		}
		if now > deadline {
			break
		}
		slept := r.clock.Now()
		time.Sleep(pollInterval)
		down := slices.ContainsFunc(r.cluster.Addrs(), func(addr string) bool { return !testbed.Answers(addr) })
		stall := history.Span{Start: slept + pollInterval, End: r.clock.Now()}
		if down {
			stall.Start = slept
		}
		if down || stall.End-stall.Start > stallAfter {
			r.recorder.stall(stall)
		}
	}
	return false
}

// readBack reads every register once more, now that nobody writes.
func (r *run) readBack() {
	store := workload.OpenStore(r.cluster.Store, r.Guard)
	defer func() { _ = store.Close() }()
	r.recorder.edit(func(h *history.History) {
		highest := make(map[string]fencing.Token)
		for _, a := range h.Accesses {
			highest[a.Resource] = max(highest[a.Resource], a.Token)
		}
		for _, resource := range slices.Sorted(maps.Keys(highest)) {
			read := history.Access{Client: history.Runner, Resource: resource, Token: highest[resource] + 1}
			h.Accesses = append(h.Accesses, store.Do(r.clock, read))
		}
	})
}

// finish adds the faults that lasted for the whole run.
func (r *run) finish(began time.Time) *history.History {
	h := r.recorder.snapshot(r.clock.Now())
	whole := history.Span{End: h.Run.End}
	for _, drift := range r.plan.Drifts {
		drift.Span = whole
		h.Faults = append(h.Faults, drift)
	}
	if step := wallStep(began); step.Abs() > hostStep {
		// Somebody set the clock that every master reads, or the machine slept.
		// Nobody knows when, so it excuses the whole run, which is then no pass.
		f := history.Fault{Kind: history.ClockStep, Span: whole, Step: step, Error: "unplanned: this machine's own clock was set"}
		for i := range r.Masters {
			f.Masters = append(f.Masters, i)
		}
		h.Faults = append(h.Faults, f)
	}
	history.SortBy(h.Faults, func(f history.Fault) time.Duration { return f.Start })
	return h
}

// steadyNow reads the wall and monotonic clocks with no pause between them.
func steadyNow() time.Time {
	for {
		if before, now := time.Now(), time.Now(); now.Sub(before) < hostStep/10 {
			return now
		}
	}
}

// wallStep returns how far the wall clock has moved against the monotonic one.
func wallStep(since time.Time) time.Duration {
	now := steadyNow()
	return now.Round(0).Sub(since.Round(0)) - now.Sub(since)
}
