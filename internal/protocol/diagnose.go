package protocol

import (
	"errors"
	"fmt"

	"github.com/redfence/redfence/internal/wire"
)

var errNoAnswerYet = errors.New("no answer yet")

var causes = map[wire.Status]error{
	wire.Pending:  errNoAnswerYet,
	wire.SitsOut:  errors.New("sat out"),
	wire.Spoilt:   errors.New("was helping a restarted master to catch up"),
	wire.Held:     errors.New("held"),
	wire.Queued:   errors.New("kept for an earlier waiter"),
	wire.Refused:  errors.New("does not hold this lease's keys"),
	wire.Refilled: errors.New("had lost this lease's keys"),
}

// explain returns each master's part in a round. For one that has not replied,
// or for all if rs is nil, it gives what was last heard.
func (c *Client) explain(rs replies) []MasterError {
	masters := make([]MasterError, len(c.Addrs))
	for i := range masters {
		var err error
		if rs == nil || rs[i].Status == wire.Pending || rs[i].Status == wire.SitsOut {
			err = c.whyNoVote(i)
		}
		if rs != nil && err == nil {
			if err = rs[i].Err; err == nil {
				err = causes[rs[i].Status]
			}
		}
		masters[i] = MasterError{Addr: c.Addrs[i], Err: err}
	}
	return masters
}

func (c *Client) whyNoVote(master int) error {
	switch s := c.status(master); {
	case !s.SitsOut:
		return s.Err
	case s.Left == 0 || c.mayBeCold():
		return errors.New("sits out until a majority of the masters answers")
	default:
		return fmt.Errorf("sits out for another %v", Rounded(s.Left))
	}
}

// noQuorum returns the error for a round that too few masters took part in:
// [ErrConfig] if the list of masters is to blame, and otherwise a [QuorumError].
func (c *Client) noQuorum(rs replies) error {
	if c.group.misuse != nil {
		return c.group.misuse
	}
	masters := c.explain(rs)
	denied, final, mismatched := 0, 0, 0
	for _, m := range masters {
		if wire.Is[*wire.MismatchError](m.Err) {
			mismatched++
		}
		if wire.Is[*wire.DeniedError](m.Err) {
			denied++
		}
		if wire.IsFinal(m.Err) {
			final++
		}
	}
	// Once the list has worked, a stray master is only one that is down.
	if mismatched >= c.blocking || mismatched > 0 && !c.group.ready {
		return ConfigError("the %d listed masters do not match what they store%s", len(masters), listMasters(masters))
	}
	return &QuorumError{
		Masters: masters,
		Reason:  fmt.Sprintf("%d of %d masters are needed", c.majority, len(masters)),
		Denied:  denied >= c.blocking,
		final:   final >= c.blocking,
	}
}

// held returns the error that names whoever is in the way on most masters.
func (c *Client) held(names []string, rs replies) *HeldError {
	var most *HeldError
	seen := map[string]int{}
	for _, r := range rs {
		if r.Status != wire.Held && r.Status != wire.Queued {
			continue
		}
		d := r.Detail
		e := &HeldError{Name: names[d.Name], Left: d.Left, By: ByForeignKey, id: d.Value}
		if r.Status == wire.Queued {
			e.By = ByWaiter
		} else if v, ok := wire.ParseValue(d.Value); ok {
			if e.Owner, e.By, e.id = v.Owner, ByLease, v.Attempt; wire.IsReader(v.Attempt) {
				e.id = "readers" // each master shows any of them
			}
		}
		if seen[e.id]++; most == nil || seen[e.id] > seen[most.id] {
			most = e
		}
	}
	most.Masters, most.split = c.explain(rs), seen[most.id] < c.majority
	most.outvoted = rs.count(wire.Voted, wire.Spoilt) == 0
	return most
}

func (c *Client) keysGone(rs replies) error {
	return fmt.Errorf("%w: its keys were deleted or have expired%s", ErrLost, listMasters(c.explain(rs)))
}

// refuses reports whether err is that of a master whose group is not this client's.
func refuses(err error) bool {
	return wire.Is[*wire.MismatchError](err) || errors.Is(err, wire.ErrRegrouping)
}

// isSplit reports whether an attempt failed without meeting a holder, so that
// another soon after may succeed.
func isSplit(err error) bool {
	if held, ok := errors.AsType[*HeldError](err); ok {
		return held.split
	}
	failed, ok := errors.AsType[*QuorumError](err)
	return ok && failed.split
}

// isFinal reports whether waiting cannot mend err.
func isFinal(err error) bool {
	if failed, ok := errors.AsType[*QuorumError](err); ok {
		return failed.final
	}
	return !errors.Is(err, ErrHeld)
}
