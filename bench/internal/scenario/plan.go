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
			names := s.Repeated
			if round == 1 {
				names = s.Peers
			}
			chosen := slices.DeleteFunc(slices.Clone(peers), func(p peer.Peer) bool { return !slices.Contains(names, p.Name) })
			for i := range chosen {
				steps = append(steps, Step{s, chosen[(i+round-1)%len(chosen)], round})
			}
		}
	}
	return steps
}

// Run runs the steps until ctx ends, and passes each outcome to done, one at a time.
func Run(ctx context.Context, steps []Step, settings Settings, done func(Step, result.Trial)) {
	var mu sync.Mutex
	run := func(s Step, ready func()) {
		if ctx.Err() != nil {
			return
		}
		pprof.Do(ctx, pprof.Labels("scenario", s.Scenario.Name, "peer", s.Peer.Name), func(ctx context.Context) {
			figures, err := s.Scenario.try(ctx, s.Peer, settings, ready)
			if ctx.Err() != nil {
				return // it was cut short, and its figures mean nothing
			}
			t := result.Trial{Scenario: s.Scenario.Name, Peer: s.Peer.Name, Round: s.Round, Figures: figures}
			if err != nil {
				t.Figures, t.Error = nil, err.Error()
			}
			mu.Lock()
			defer mu.Unlock()
			done(s, t)
		})
	}
	for _, s := range steps {
		if !s.Scenario.SideBySide {
			run(s, func() {})
		}
	}
	var together sync.WaitGroup
	for _, s := range steps {
		if s.Scenario.SideBySide {
			setUp, ready := context.WithCancel(ctx)
			together.Go(func() {
				defer ready()
				run(s, ready)
			})
			<-setUp.Done()
		}
	}
	together.Wait()
}
