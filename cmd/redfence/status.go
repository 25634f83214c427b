package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

func newStatus(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show each master's state, and who holds a lock",
		Long: `Show each master's state: voting, sitting out or down. With a name, also show
that lock's holder, token, time left and waiters. Masters that have sat out for
long enough are admitted first. The exit status is 69 unless a majority votes.`,
		Example: `  redfence status
  redfence status --json backup
  redfence status --wait --timeout 5m    # between the steps of a rolling restart`,
		Args: cobra.MaximumNArgs(1),
	}
	var timeout time.Duration
	wait := cmd.Flags().Bool("wait", false, "return only once every master votes")
	cmd.Flags().Var((*duration)(&timeout), "timeout", "with --wait, give up after this long, with status 69")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		if timeout > 0 && !*wait {
			return usage("--timeout goes with --wait")
		}
		if err := c.masters.checkNames(args); err != nil {
			return err
		}
		return c.withClient(func(client *redlock.Client) (err error) {
			var s status
			if *wait {
				s.masters, err = admin.AwaitAll(cmd.Context(), client, timeout, say)
			} else {
				s.masters, err = client.Status(cmd.Context())
			}
			if err == nil && len(args) == 1 {
				err = s.inspect(cmd.Context(), client, args[0])
			}
			if *asJSON {
				return errors.Join(err, printJSON(s.report()))
			}
			return errors.Join(err, s.print())
		})
	})
	return cmd
}

type status struct {
	masters []redlock.MasterStatus
	name    string          // empty unless a lock was inspected
	holder  *redlock.Holder // nil if it is not held
}

func (s *status) inspect(ctx context.Context, client *redlock.Client, name string) error {
	switch holder, err := client.Inspect(ctx, name); {
	case err == nil:
		s.holder = &holder
	case !errors.Is(err, redlock.ErrNotHeld):
		return err
	}
	s.name = name
	return nil
}

func (s *status) print() error {
	table := newTable("MASTER\tSTATE")
	for _, m := range s.masters {
		fmt.Fprintf(table, "%s\t%s\n", cell(m.Addr), plain(admin.Describe(m)))
	}
	switch h := s.holder; {
	case s.name == "":
	case h == nil:
		fmt.Fprintf(table, "\n%q is not held\n", s.name)
	case h.Foreign && h.Left < 0:
		fmt.Fprintf(table, "\n%q is held by another program's key, which never expires\n", s.name)
	case h.Foreign:
		fmt.Fprintf(table, "\n%q is held by another program: %v left, %d waiting\n", s.name, rounded(h.Left), h.Waiters)
	default:
		fmt.Fprintf(table, "\n%q is held by %q: token %v, %v left, %d waiting\n", s.name, h.Owner, h.Token, rounded(h.Left), h.Waiters)
	}
	return table.Flush()
}

type statusReport struct {
	Masters []masterReport `json:"masters"`
	Lock    *lockReport    `json:"lock,omitempty"`
}

type masterReport struct {
	Addr   string              `json:"addr"`
	State  redlock.MasterState `json:"state"`
	LeftMS int64               `json:"left_ms,omitempty"`
	Error  string              `json:"error,omitempty"`
}

func (s *status) report() statusReport {
	r := statusReport{Masters: make([]masterReport, len(s.masters))}
	for i, m := range s.masters {
		r.Masters[i] = masterReport{Addr: m.Addr, State: m.State, LeftMS: m.Left.Milliseconds()}
		if m.Err != nil {
			r.Masters[i].Error = m.Err.Error()
		}
	}
	if s.name != "" {
		r.Lock = new(reportLock(s.name, s.holder))
	}
	return r
}
