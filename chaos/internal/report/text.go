// Package report shows the checks of a history, in a terminal and as a page.
package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

// shown is how many findings of one kind a check lists. The first few tell the
// story, and the history has the rest.
const shown = 3

func few(findings []check.Finding) (first []check.Finding) {
	for _, f := range findings {
		if len(f.Records) > 0 && len(first) < shown {
			first = append(first, f)
		}
	}
	return first
}

type totals struct {
	Verdict                                          check.Verdict
	Grants, Faults, StaleWrites, Violations, Excused int
}

func total(h *history.History, results []check.Result) totals {
	t := totals{Verdict: check.Overall(results), Grants: len(h.Granted())}
	for _, f := range h.Faults {
		if f.Error == "" {
			t.Faults++
		}
	}
	for _, a := range h.Accesses {
		if a.Write && a.Outcome == history.Refused {
			t.StaleWrites++
		}
	}
	for _, r := range results {
		t.Violations += len(r.Violations)
		t.Excused += len(r.Excused)
	}
	return t
}

// Text prints each verdict, the records behind the first findings, and a line
// of totals for scripts.
func Text(w io.Writer, h *history.History, results []check.Result) {
	for _, r := range results {
		fmt.Fprintf(w, "%-12v  %-15s  %s\n", r.Verdict, r.Name, r.Summary)
		for _, f := range few(r.Violations) {
			printFinding(w, f)
		}
		if len(r.Excused) > 0 {
			fmt.Fprintf(w, "    %d excused by the faults; the first because %s:\n", len(r.Excused), r.Excused[0].Excuse)
			printFinding(w, r.Excused[0])
		}
	}
	t := total(h, results)
	fmt.Fprintf(w, "verdict=%v grants=%d faults=%d stale_writes=%d violations=%d excused=%d\n",
		t.Verdict, t.Grants, t.Faults, t.StaleWrites, t.Violations, t.Excused)
	fmt.Fprintf(w, "repeat:  %s\n", strings.Map(printable, h.Run.Command))
}

func printFinding(w io.Writer, f check.Finding) {
	fmt.Fprintf(w, "    %s\n", f.What)
	for _, record := range f.Records {
		fmt.Fprintf(w, "        %v\n", record)
	}
}

// printable keeps a stranger's history from sending commands to a terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}
