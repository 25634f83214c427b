package scenario

import (
	"context"
	"runtime/pprof"
	"slices"
	"sync"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

// A Step is a trial that is yet to run.
type Step struct {
	Scenario Scenario
	Peer     peer.Peer
	Round    int
}

// Plan interleaves the peers. Each round starts with another one, so that
// neither a place in the order nor a busy minute favours any.
func Plan(scenarios []Scenario, peers []peer.Peer, rounds int) (steps []Step) {
	for round := 1; round <= rounds; round++ {
		for _, s := range scenarios {
			// Extra rounds are numbered past the others, which pair up across scenarios.
			for extra := range s.ExtraRounds + 1 {
				steps = append(steps, s.round(round+extra*rounds, peers)...)
			}
		}
	}
	return steps
}

func (s Scenario) round(n int, peers []peer.Peer) (steps []Step) {
	names := s.Repeated
	if n == 1 {
		names = s.Peers
	}
	chosen := slices.DeleteFunc(slices.Clone(peers), func(p peer.Peer) bool { return !slices.Contains(names, p.Name) })
	for i := range chosen {
		steps = append(steps, Step{s, chosen[(i+n-1)%len(chosen)], n})
	}
	return steps
}

// A Runner runs steps.
type Runner struct {
	Settings
	// InProcess runs every trial in this process, one after another, so that a
	// profile sees them. Otherwise each has a process of its own, and inherits
	// no heap or goroutine from another peer.
	InProcess bool
	// Done gets each outcome, one at a time.
	Done func(Step, result.Trial)
	// Holding is called when the trials that run side by side have all set up.
	Holding func(trials int)

	mu sync.Mutex
}

// Run runs the steps, until ctx ends.
func (r *Runner) Run(ctx context.Context, steps []Step) {
	var sideBySide []Step
	for _, s := range steps {
		if s.Scenario.SideBySide && !r.InProcess {
			sideBySide = append(sideBySide, s)
		} else {
			r.step(ctx, s, func() {})
		}
	}

	// They set up one at a time, and are measured together.
	var running sync.WaitGroup
	start := make(chan struct{})
	for _, s := range sideBySide {
		settingUp, isSetUp := context.WithCancel(ctx)
		running.Go(func() {
			defer isSetUp()
			r.step(ctx, s, func() {
				isSetUp()
				<-start
			})
		})
		<-settingUp.Done()
	}
	if len(sideBySide) > 0 && ctx.Err() == nil {
		r.mu.Lock()
		r.Holding(len(sideBySide))
		r.mu.Unlock()
	}
	close(start)
	running.Wait()
}

func (r *Runner) step(ctx context.Context, s Step, ready func()) {
	if ctx.Err() != nil {
		return
	}
	t := result.Trial{Scenario: s.Scenario.Name, Peer: s.Peer.Name, Round: s.Round}
	var err error
	if r.InProcess {
		pprof.Do(ctx, pprof.Labels("scenario", t.Scenario, "peer", t.Peer), func(ctx context.Context) {
			t.Figures, err = s.Scenario.try(ctx, s.Peer, r.Settings, ready)
		})
	} else {
		t.Figures, err = delegate(ctx, job{Scenario: t.Scenario, Peer: t.Peer, Settings: r.Settings}, ready)
	}
	if ctx.Err() != nil {
		return // it was cut short, and its figures mean nothing
	}
	if err != nil {
		t.Figures, t.Error = nil, err.Error()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Done(s, t)
}
