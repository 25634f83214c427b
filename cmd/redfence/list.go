package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

func newList(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the locks that are held",
		Long:  "Show the locks under the prefix that a majority holds. It uses SCAN, and leaves other keys out.",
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
					r.Locks[i] = reportLock(l.Name, &l.Holder)
				}
				return printJSON(r)
			}
			table := newTable("NAME\tOWNER\tTOKEN\tLEFT\tWAITERS")
			for _, l := range locks {
				fmt.Fprintf(table, "%s\t%s\t%v\t%v\t%d\n", cell(l.Name), cell(l.Owner), l.Token, rounded(l.Left), l.Waiters)
			}
			return table.Flush()
		})
	})
	return cmd
}

type listReport struct {
	Locks []lockReport `json:"locks"`
}
