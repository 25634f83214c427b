package redlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redfence/redfence/internal/master"
)

// A MasterState says whether a master takes part in votes.
type MasterState string

// The states of a master.
const (
	Voting     MasterState = "voting"
	SittingOut MasterState = "sitting-out" // it restarted or lost its data, and may have forgotten a lease
	Down       MasterState = "down"        // it does not answer, or refuses this client
)

// MasterStatus is the state of one master.
type MasterStatus struct {
	Addr  string
	State MasterState
	Left  time.Duration // how much longer it sits out
	Err   error         // why it is down
}

// Status asks every master for its state, and first admits those that have
// sat out for long enough. If no majority votes, it returns the states together
// with [ErrNoQuorum] or [ErrConfig].
func (c *Client) Status(ctx context.Context) ([]MasterStatus, error) {
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	defer c.calls.Done()
	g := c.group
	if err := g.awaitPass(ctx, func() bool { return false }); err != nil {
		return nil, err
	}
	statuses, ok := g.statuses()
	if !ok {
		return statuses, g.noQuorum(nil)
	}
	return statuses, nil
}

func (g *group) statuses() (statuses []MasterStatus, hasVoters bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range g.masters {
		statuses = append(statuses, g.status(i))
	}
	return statuses, g.hasVoters()
}

var errNoAnswerYet = errors.New("no answer yet")

// status returns what was last heard of a master. The caller holds g.mu.
func (g *group) status(i int) MasterStatus {
	call := g.latest[i]
	s := MasterStatus{Addr: g.addrs[i], State: stateOf(call), Err: call.Err}
	if call.State == nil && call.Err == nil {
		s.Err = errNoAnswerYet
	}
	if s.State == SittingOut {
		var longest time.Duration
		for _, other := range g.latest {
			if other.State != nil {
				longest = max(longest, other.State.Longest)
			}
		}
		s.Left = max(0, g.sitOut(longest)-call.State.Age-time.Since(g.heardAt[i]))
	}
	return s
}

func stateOf(call master.Call) MasterState {
	switch {
	case call.State.Voting():
		return Voting
	case call.State.SitsOut():
		return SittingOut
	default:
		return Down
	}
}

func (g *group) logChange(s MasterStatus) {
	switch log := g.config.logger; s.State {
	case Voting:
		log.Info("master votes", "master", s.Addr)
	case SittingOut:
		log.Info("master sits out", "master", s.Addr, "left", rounded(s.Left))
	case Down:
		log.Warn("master is down", "master", s.Addr, "cause", s.Err)
	}
}

// cause returns why a master cannot vote, or nil.
func (s MasterStatus) cause(cold bool) error {
	switch {
	case s.State != SittingOut:
		return s.Err
	case s.Left == 0 || cold:
		return errors.New("sits out until a majority of the masters answers")
	default:
		return fmt.Errorf("sits out for another %v", rounded(s.Left))
	}
}
