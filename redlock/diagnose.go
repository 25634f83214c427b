package redlock

import (
	"errors"
	"fmt"

	"github.com/redfence/redfence/internal/master"
)

var (
	errHeldThere  = errors.New("held")
	errKeptThere  = errors.New("kept for an earlier waiter")
	errNotOurs    = errors.New("does not hold this lease's keys")
	errWasMissing = errors.New("had lost this lease's keys")
)

// explain returns each master's part in a round. For one that has not replied,
// or for all if rs is nil, it gives what was last heard.
func (g *group) explain(rs replies) []MasterError {
	g.mu.Lock()
	defer g.mu.Unlock()
	cold := !g.sawGrant && !g.config.strictColdStart
	masters := make([]MasterError, len(g.masters))
	for i := range masters {
		err := g.status(i).cause(cold)
		if rs != nil {
			switch rs[i].Status {
			case master.Pending:
				if err == nil {
					err = errNoAnswerYet
				}
			case master.SitsOut:
				if err == nil {
					err = errors.New("sat out")
				}
			case master.Held:
				err = errHeldThere
			case master.Queued:
				err = errKeptThere
			case master.Refused:
				err = errNotOurs
			case master.Refilled:
				err = errWasMissing
			default:
				err = rs[i].Err
			}
		}
		masters[i] = MasterError{Addr: g.addrs[i], Err: err}
	}
	return masters
}

// noQuorum returns the error for a round that too few masters took part in:
// [ErrConfig] if the list of masters is to blame, and otherwise a [QuorumError].
func (g *group) noQuorum(rs replies) error {
	g.mu.Lock()
	misuse := g.misuse
	g.mu.Unlock()
	if misuse != nil {
		return misuse
	}
	masters := g.explain(rs)
	denied, mismatched := 0, 0
	for _, m := range masters {
		if master.Is[*master.MismatchError](m.Err) {
			mismatched++
		}
		if master.Is[*master.DeniedError](m.Err) {
			denied++
		}
	}
	// Once the list has worked, a stray master is only one that is down.
	if mismatched >= g.blocking || mismatched > 0 && !g.ready.Load() {
		return configError("the %d listed masters do not match what they store%s", len(masters), listMasters(masters))
	}
	return &QuorumError{
		Masters: masters,
		reason:  fmt.Sprintf("%d of %d masters are needed", g.majority, len(masters)),
		denied:  denied >= g.blocking,
	}
}

// held returns the error that names whoever is in the way on most masters.
func (g *group) held(names []string, rs replies) *HeldError {
	var most *HeldError
	seen := map[blocker]int{}
	for _, r := range rs {
		if r.Status != master.Held && r.Status != master.Queued {
			continue
		}
		d := r.Detail
		e := &HeldError{Name: names[min(d.Name, len(names)-1)], Left: d.Left, blocker: blocker{byForeignKey, d.Value}}
		if r.Status == master.Queued {
			e.blocker.kind = byWaiter
		} else if v, ok := master.ParseValue(d.Value); ok {
			e.Owner, e.blocker = v.Owner, blocker{byLease, v.Attempt}
		}
		seen[e.blocker]++
		if most == nil || seen[e.blocker] > seen[most.blocker] {
			most = e
		}
	}
	most.Masters, most.split = g.explain(rs), seen[most.blocker] < g.majority
	return most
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
		return failed.denied
	}
	return !errors.Is(err, ErrHeld)
}
