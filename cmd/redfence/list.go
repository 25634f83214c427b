package main

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

var permitName = regexp.MustCompile(`:permit:\d+$`)

func newList(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the locks that are held",
		Long:  "Show the locks under the prefix that a majority holds, with a row for each reader and each permit.\nIt uses SCAN, and leaves other keys out.",
		Example: `  redfence list
  redfence list --json | jq -r '.locks[].name'`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		return c.withGroup(func(group *admin.Group, client *redlock.Client) error {
			locks, err := group.List(cmd.Context(), client)
			if err != nil {
				return err
			}
			if *asJSON {
				r := listReport{Locks: make([]lockReport, len(locks))}
				for i, l := range locks {
					r.Locks[i] = reportLock(l.Name, l.Holders)
				}
				return printJSON(r)
			}
			table := newTable("NAME\tOWNER\tTOKEN\tLEFT\tWAITERS\tHELD\tKIND")
			for _, l := range locks {
				for _, h := range l.Holders {
					held, kind := "-", "lock"
					if d, known := heldFor(h); known {
						held = rounded(d).String()
					}
					if h.Shared {
						kind = "shared"
					} else if permitName.MatchString(l.Name) {
						kind = "permit"
					}
					fmt.Fprintf(table, "%s\t%s\t%v\t%v\t%d\t%s\t%s\n", cell(l.Name), cell(h.Owner), h.Token, rounded(h.Left), h.Waiters, held, kind)
				}
			}
			return table.Flush()
		})
	})
	return cmd
}

type listReport struct {
	Locks []lockReport `json:"locks"`
}
