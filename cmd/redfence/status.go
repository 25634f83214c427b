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
who holds it, shares it or has its permits. Masters that can vote again are
admitted first. Nothing else is changed, and a new group's masters are shown as
voting. The exit status is 69 unless a majority votes.`,
		Example: `  redfence status
  redfence status --json backup`,
		Args: cobra.MaximumNArgs(1),
	}
	var timeout time.Duration
	wait := cmd.Flags().Bool("wait", false, "return only once every master votes, as redfence ready does")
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
			return errors.Join(err, s.show(*asJSON))
		})
	})
	return cmd
}

type status struct {
	masters []redlock.MasterStatus
	name    string // empty unless a lock was inspected
	holders []redlock.Holder
}

func (s *status) inspect(ctx context.Context, client *redlock.Client, name string) (err error) {
	if s.holders, err = client.Holders(ctx, name); err != nil && !errors.Is(err, redlock.ErrNotHeld) {
		return err
	}
	s.name = name
	return nil
}

func (s *status) show(asJSON bool) error {
	if asJSON {
		return printJSON(s.report())
	}
	table := newTable("MASTER\tSTATE")
	for _, m := range s.masters {
		fmt.Fprintf(table, "%s\t%s\n", cell(m.Addr), plain(admin.Describe(m)))
	}
	if format := admin.Format(s.masters); format != 0 {
		fmt.Fprintf(table, "\n%s\n", describeFormat(format))
	}
	if s.name != "" && s.holders == nil {
		fmt.Fprintf(table, "\n%q is not held\n", s.name)
	} else if s.name != "" {
		fmt.Fprintln(table)
	}
	for _, h := range s.holders {
		fmt.Fprintln(table, describeHolder(s.name, h))
	}
	return table.Flush()
}

func describeHolder(name string, h redlock.Holder) string {
	switch {
	case h.Foreign && h.Left < 0:
		return fmt.Sprintf("%q is held by another program's key, which never expires", name)
	case h.Foreign:
		return fmt.Sprintf("%q is held by another program: %v left, %d waiting", name, rounded(h.Left), h.Waiters)
	}
	text := fmt.Sprintf("%s is %s by %q: token %v, %v left, %d waiting", subject(name, h), verb(h), h.Owner, h.Token, rounded(h.Left), h.Waiters)
	if held, known := heldFor(h); known {
		text += fmt.Sprintf(", held for %v", rounded(held))
	}
	return text
}

type statusReport struct {
	Masters []masterReport `json:"masters"`
	Format  int            `json:"format"`
	Lock    *lockReport    `json:"lock,omitempty"`
}

type masterReport struct {
	Addr   string              `json:"addr"`
	State  redlock.MasterState `json:"state"`
	LeftMS int64               `json:"left_ms,omitempty"`
	Error  string              `json:"error,omitempty"`
}

func (s *status) report() statusReport {
	r := statusReport{Masters: make([]masterReport, len(s.masters)), Format: admin.Format(s.masters)}
	for i, m := range s.masters {
		r.Masters[i] = masterReport{Addr: m.Addr, State: m.State, LeftMS: m.Left.Milliseconds()}
		if m.Err != nil {
			r.Masters[i].Error = m.Err.Error()
		}
	}
	if s.name != "" {
		r.Lock = new(reportLock(s.name, s.holders))
	}
	return r
}
