package redlock

import (
	"context"
	"time"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
)

// A MasterState says whether a master takes part in votes.
type MasterState string

// The states of a master.
const (
	Voting     MasterState = "voting"
	SittingOut MasterState = "sitting-out" // it restarted or lost its data, and may have forgotten a lease
	Down       MasterState = "down"        // it does not answer, cannot write, or refuses this client
)

// MasterStatus is the state of one master.
type MasterStatus struct {
	Addr  string
	State MasterState
	Left  time.Duration // how much longer it sits out
	Err   error         // why it is down
	// Format is the version of what it stores, 1 or 2. It is 0 for a master that
	// is down or of no group yet.
	Format int
}

// Status asks every master for its state, and first admits those that can vote
// again. It never starts a group: a new one's masters are reported as voting. If no majority votes, it returns the states together
// with [ErrNoQuorum] or [ErrConfig].
func (c *Client) Status(ctx context.Context) ([]MasterStatus, error) {
	s, err := driver.Run(ctx, c.driver, (*protocol.Client).Status)
	var statuses []MasterStatus
	if s != nil {
		for _, m := range s.Masters {
			statuses = append(statuses, statusOf(m))
		}
	}
	return statuses, public(err)
}

func statusOf(m protocol.MasterStatus) MasterStatus {
	s := MasterStatus{Addr: m.Addr, State: Voting, Left: m.Left, Err: m.Err, Format: m.Format}
	if m.SitsOut {
		s.State = SittingOut
	} else if m.Err != nil {
		s.State = Down
	}
	return s
}
