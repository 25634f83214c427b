package doctor

import (
	"fmt"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// countVoters works out how many masters would vote for a client that asked
// now, since doctor may not ask. It adds a finding for each of the others that sits out.
func (r *Report) countVoters(all []facts, s Settings) {
	var heard, sources int
	var longest time.Duration
	refused := false
	for _, f := range all {
		if refused = refused || wire.Is[*wire.MismatchError](f.refusal); f.standing != nil {
			heard, longest = heard+1, max(longest, f.standing.Longest)
		}
		if f.canBeCopied(s) {
			sources++
		}
	}
	enough := heard >= quorum.Majority(len(all))
	cold := enough && longest == 0 && !refused && !s.StrictColdStart
	for _, f := range all {
		if f.standing == nil {
			continue
		}
		left := clock.Outlast(max(s.MaxTTL, longest), s.DriftFactor) - f.standing.Age
		switch {
		case f.votes(s), cold:
			r.Voters++
		case f.lacksTrust(s):
			r.add(f.name, Finding{Level: Warning, Check: "sitting-out", Problem: "is used by clients that trust persistence, and would sit out for one that does not",
				Fix: "give every client --trust-persistence"})
		case enough && (left < 0 || sources >= quorum.Blocking(len(all))):
			r.Voters++
			r.add(f.name, Finding{Level: Warning, Check: "sitting-out", Problem: "sits out until a client brings it back", Fix: "run redfence ready"})
		default:
			problem := fmt.Sprintf("sits out for another %v", (max(left, 0) + time.Second).Truncate(time.Second))
			if !enough {
				problem = "sits out until a majority of the masters answers"
			} else if !f.standing.Admissible() && f.standing.Age == 0 {
				problem += ", counted from when a client first asks it for a lock"
			}
			r.add(f.name, Finding{Level: Warning, Check: "sitting-out", Problem: problem,
				Fix: "wait with redfence ready; if you know that no holder is left, redfence admit --force ends the wait"})
		}
	}
}

// lacksTrust reports whether a client with these settings would take the master for restarted. A look does not.
func (f *facts) lacksTrust(s Settings) bool {
	return !s.TrustPersistence && f.standing.Voting() && f.state.has("id") && !f.state.has("run_id")
}

func (f *facts) votes(s Settings) bool { return f.standing.Voting() && !f.lacksTrust(s) }

// canBeCopied reports whether catch-up can count on the master.
func (f *facts) canBeCopied(s Settings) bool {
	return f.votes(s) && f.standing.Format == 2 && f.state.number("mature") <= f.clock.UnixMicro() &&
		f.denied[forCatchUp] == nil && f.denied[forRestarts] == nil && !f.namesDenied
}

// findFormat takes the lowest, since a group has what format 2 brings only once all are in it.
func (r *Report) findFormat(all []facts) {
	var behind []string
	highest := 0
	for _, f := range all {
		if f.standing == nil || f.standing.Format == 0 {
			continue
		}
		format := f.standing.Format
		if highest = max(highest, format); r.Format == 0 || format < r.Format {
			r.Format = format
		}
		if format < wire.Format && f.standing.Voting() {
			behind = append(behind, f.name)
		}
	}
	if highest > r.Format && behind != nil {
		r.Findings = append(r.Findings, Finding{Warning, "format", behind, "is in format 1, while others are in format 2", "run redfence upgrade again"})
	}
}
