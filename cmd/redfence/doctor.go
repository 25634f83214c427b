package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/cmd/redfence/internal/doctor"
	"github.com/redfence/redfence/quorum"
	"github.com/redfence/redfence/redlock"
)

func newDoctor(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that the masters are set up as the guarantees assume",
		Long: `Check that the masters are set up as the guarantees assume, and say how to fix
each finding. Give it the flags and the user that the clients have. It writes
nothing. The exit status is 1 after an unsafe finding, or else 69 if no lock
could be taken now, because too few masters answer or vote.`,
		Example: `  redfence doctor
  redfence doctor --trust-persistence --json`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		if err := c.load(); err != nil {
			return err
		}
		if len(c.addrs) > quorum.MaxVoters {
			return c.vet(c.addrs)
		}
		// One by one, so that a server that is listed twice becomes a finding.
		for _, addr := range c.addrs {
			if err := c.vet([]string{addr}); err != nil {
				return err
			}
		}
		masters, err := admin.Parse(c.addrs)
		if err != nil {
			return err
		}

		r, n := doctor.Examine(cmd.Context(), masters, doctor.Settings{Settings: c.Settings, StrictColdStart: c.strictColdStart}), len(c.addrs)
		safe, enough := r.Count(doctor.Unsafe) == 0, r.Voters >= quorum.Majority(n)
		if !*asJSON {
			printFindings(r, n)
		} else if err := printJSON(doctorReport{safe && enough, r.Findings, r.Format, r.Voters}); err != nil {
			return err
		}
		switch {
		case !safe:
			return &exit{code: exitNo}
		case r.Answered < quorum.Majority(n):
			return fmt.Errorf("%w: only %d of %d masters could be checked", redlock.ErrNoQuorum, r.Answered, n)
		case !enough:
			return fmt.Errorf("%w: only %d of %d masters can vote now", redlock.ErrNoQuorum, r.Voters, n)
		}
		return nil
	})
	return cmd
}

type doctorReport struct {
	OK       bool             `json:"ok"`
	Findings []doctor.Finding `json:"findings"`
	Format   int              `json:"format"`
	Voters   int              `json:"voters"`
}

func printFindings(r doctor.Report, masters int) {
	for _, f := range r.Findings {
		problem := f.Problem
		if len(f.Masters) > 0 {
			problem = strings.Join(f.Masters, ", ") + ": " + problem
		}
		fmt.Printf("%s: %s\n  fix: %s\n", f.Level, plain(problem), plain(f.Fix))
	}
	switch {
	case r.Format != 0:
		fmt.Println(describeFormat(r.Format))
	case r.Voters >= quorum.Majority(masters):
		fmt.Println("a new group, ready to vote")
	}
	fmt.Printf("%d of %d masters checked; unsafe: %d, warnings: %d\n", r.Answered, masters, r.Count(doctor.Unsafe), r.Count(doctor.Warning))
}
