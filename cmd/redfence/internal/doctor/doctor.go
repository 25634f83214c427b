// Package doctor checks whether a group's masters are set up as the lock's
// guarantees assume. It writes nothing to them.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/transport/endpoint"
)

// A Level says how bad a finding is.
type Level string

// The levels of a finding.
const (
	Unsafe  Level = "unsafe" // a guarantee does not hold, or the master cannot serve
	Warning Level = "warning"
)

// A Finding is one problem, and the masters that have it.
type Finding struct {
	Level   Level    `json:"level"`
	Check   string   `json:"check"`
	Masters []string `json:"masters"`
	Problem string   `json:"problem"`
	Fix     string   `json:"fix"`
}

// A Report is the result of all checks.
type Report struct {
	Findings []Finding // the unsafe ones first
	Answered int       // how many masters could be reached
	Voters   int       // how many would vote for a client that asked now
	Format   int       // zero for a group that has not been started
}

// Settings are those of the group's clients.
type Settings struct {
	admin.Settings
	StrictColdStart bool
}

// Count returns how many findings have a level.
func (r Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Examine checks every master of a group.
func Examine(ctx context.Context, masters []endpoint.Endpoint, settings Settings) Report {
	all := make([]facts, len(masters))
	var exams sync.WaitGroup
	for i, m := range masters {
		exams.Go(func() { all[i] = gather(ctx, m, len(masters), settings.Settings) })
	}
	exams.Wait()
	return diagnose(all, settings)
}

func diagnose(all []facts, settings Settings) Report {
	r := Report{Findings: checkGroup(all)}
	for _, f := range all {
		if f.failure == nil {
			r.Answered++
		}
		for _, finding := range checkMaster(f, len(all), settings.Settings) {
			r.add(f.name, finding)
		}
	}
	r.countVoters(all, settings)
	r.findFormat(all)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Level, b.Level) })
	return r
}

// add names together the masters that have the same problem.
func (r *Report) add(master string, f Finding) {
	i := slices.IndexFunc(r.Findings, func(other Finding) bool { return other.Problem == f.Problem })
	if i < 0 {
		i, r.Findings = len(r.Findings), append(r.Findings, f)
	}
	r.Findings[i].Masters = append(r.Findings[i].Masters, master)
}
