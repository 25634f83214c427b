package redlock

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redfence/redfence/internal/master"
)

// rejoinRetry is the pause after a pass that could not admit a master that was due.
const rejoinRetry = 250 * time.Millisecond

// runRejoins makes a pass whenever one is wanted or a master's time is up.
func (g *group) runRejoins() {
	defer close(g.rejoinStopped)
	var due <-chan time.Time
	for {
		select {
		case <-g.rejoinWanted:
		case <-due:
		case <-g.rejoinStop:
			if len(g.rejoinWanted) > 0 {
				g.rejoin()
			}
			return
		}
		g.mu.Lock()
		g.begun++
		g.mu.Unlock()

		wasCold := g.mayBeCold()
		g.rejoin()
		// If another client's cold start ended meanwhile, those heard sitting out vote by now.
		if wasCold && !g.mayBeCold() && g.needsThoseWhoSitOut() {
			g.rejoin()
		}

		g.mu.Lock()
		g.finished++
		if g.hasVoters() {
			g.ready.Store(true)
		}
		g.announce()
		due = g.nextRejoin()
		g.mu.Unlock()
	}
}

// nextRejoin returns when the next master is due, or nil if none sits out.
// The caller holds g.mu.
func (g *group) nextRejoin() <-chan time.Time {
	var waits []time.Duration
	for i := range g.masters {
		switch s := g.status(i); {
		case s.State != SittingOut:
		case s.Left == 0 || !g.sawGrant && !g.config.strictColdStart:
			waits = append(waits, rejoinRetry)
		default:
			waits = append(waits, s.Left+time.Millisecond)
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return time.After(slices.Min(waits))
}

// rejoin admits each master that has sat out for long enough. Any number of
// clients may run it at once, and any may stop halfway.
func (g *group) rejoin() {
	// 1. Read since when each master sits out.
	before := g.askAll(master.Hello())
	if !slices.ContainsFunc(before, func(r master.Reply) bool { return g.mayAdmit(r.State) }) {
		return
	}

	// 2. Survey only after those answers. An earlier survey could miss a grant
	// that a master voted for and then forgot.
	answers := g.askAll(master.Survey())
	s := summarize(answers)
	if s.answered < g.majority || s.duplicate {
		return
	}
	// Masters that refuse this client show that a group exists which it does not know.
	if s.refused && s.voting == 0 {
		return
	}

	// 3. Decide.
	floor, longest := s.highest, max(s.longest, time.Millisecond)
	cold := g.mayBeCold() && !s.refused
	if cold {
		longest = 0
	}
	if cold || s.voting < g.blocking {
		floor = max(floor, s.clock) // the latest token may be on none of those heard
	}

	// 4. Admit, which applies only if the master has not lost its state again.
	var admits sync.WaitGroup
	for i, r := range before {
		if r.State.SitsOut() && answers[i].Status == master.Numbers && (cold || r.State.Age > g.sitOut(s.longest)) {
			admits.Add(1)
			g.masters[i].Send(master.Admit(r.State.Since, floor, longest).To(countdown{&admits}))
		}
	}
	admits.Wait()
}

func (g *group) needsThoseWhoSitOut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.hasVoters() && slices.ContainsFunc(g.latest, func(c master.Call) bool { return c.State.SitsOut() })
}

// mayAdmit reports whether a survey could lead to a master's admission.
func (g *group) mayAdmit(s *master.State) bool {
	return s.SitsOut() && (g.mayBeCold() || s.Age > g.sitOut(s.Longest))
}

// mayBeCold reports whether the group may be new: no reply so far has shown a grant.
func (g *group) mayBeCold() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.sawGrant && !g.config.strictColdStart
}

// A survey sums up the masters' answers.
type survey struct {
	answered, voting   int
	highest, clock     int64
	longest            time.Duration
	refused, duplicate bool
}

func summarize(rs replies) survey {
	var s survey
	for _, r := range rs {
		if r.Status != master.Numbers {
			s.refused = s.refused || master.Is[*master.MismatchError](r.Err) || errors.Is(r.Err, master.ErrRegrouping)
			s.duplicate = s.duplicate || errors.Is(r.Err, errSameServer)
			continue
		}
		s.answered++
		if r.State.Voting() {
			s.voting++
		}
		s.highest, s.clock = max(s.highest, r.Detail.Numbers[0]), max(s.clock, r.Detail.Numbers[1])
		s.longest = max(s.longest, r.State.Longest)
	}
	return s
}

type countdown struct{ *sync.WaitGroup }

// Receive implements [master.Sink].
func (c countdown) Receive(int, master.Reply) { c.Done() }
