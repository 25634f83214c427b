// Package check judges a history by the lock's guarantees.
//
// Each guarantee has needs, such as clocks that do not step. A breach is
// excused only where a recorded fault took away a need that it rests on. It is
// then still counted and shown. A history with no faults excuses nothing.
package check

import (
	"fmt"
	"time"

	"github.com/redfence/redfence/internal/history"
)

// A Verdict is the result of one check, or of all. A higher one outweighs a
// lower one.
type Verdict int

// The verdicts.
const (
	Held Verdict = iota
	Inconclusive
	Violated
)

func (v Verdict) String() string { return [...]string{"held", "inconclusive", "violated"}[v] }

// A Result is what one check found.
type Result struct {
	Name       string
	Verdict    Verdict
	Summary    string
	Violations []Finding
	Excused    []Finding // breaches that the faults allow
}

// A Finding is one breach and the few records that show it.
type Finding struct {
	What    string
	At      time.Duration
	Excuse  string
	Records []fmt.Stringer
}

// Further findings of a check keep only their time and excuse.
const mostDetailed = 10_000

func (r *Result) add(f Finding) {
	if len(r.Violations) >= mostDetailed || f.Excuse != "" && len(r.Excused) >= mostDetailed {
		f = Finding{What: "one more breach", At: f.At, Excuse: f.Excuse}
	}
	if f.Excuse != "" {
		r.Excused = append(r.Excused, f)
		return
	}
	r.Violations = append(r.Violations, f)
	r.Verdict = Violated
}

const longestSummary = 2000 // further doubts go unsaid

// doubt makes the result inconclusive, unless it has a violation.
func (r *Result) doubt(format string, args ...any) {
	r.Verdict = max(r.Verdict, Inconclusive)
	if len(r.Summary) < longestSummary {
		r.Summary += "; " + fmt.Sprintf(format, args...)
	}
}

// All runs every check that applies to h. The search for a linearization may
// take as long as timeout.
func All(h *history.History, timeout time.Duration) []Result {
	results := []Result{TokenOrder(h), OneHolder(h)}
	if hasSemaphore(h) {
		results = append(results, Semaphore(h))
	}
	if hasHandOver(h) {
		results = append(results, HandOver(h))
	}
	results = append(results, Register(h, timeout), Updates(h), Progress(h))
	if claimsSteady(h) {
		results = append(results, Steady(h))
	}
	results = append(results, Coverage(h))
	for _, r := range results {
		history.SortBy(r.Violations, func(f Finding) time.Duration { return f.At })
		history.SortBy(r.Excused, func(f Finding) time.Duration { return f.At })
	}
	return results
}

// Overall returns the weightiest verdict.
func Overall(results []Result) Verdict {
	verdict := Held
	for _, r := range results {
		verdict = max(verdict, r.Verdict)
	}
	return verdict
}
