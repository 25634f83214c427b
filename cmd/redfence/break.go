package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

func newBreak(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "break NAME",
		Short: "Force a lock free",
		Long: `Force a lock free. Its holder learns of that only at its next renewal, so it may
overlap the next holder, whose token is higher. Another program's key is never
deleted: the exit status is then 1.`,
		Example: "  redfence break backup",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		if err := c.masters.checkNames(args); err != nil {
			return err
		}
		return c.withGroup(func(group *admin.Group, _ *redlock.Client) error {
			switch holder, err := group.Break(cmd.Context(), args[0]); {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(reportLock(args[0], holder))
			case holder == nil:
				fmt.Printf("%q was not held\n", args[0])
			default:
				fmt.Printf("%q was held by %q with token %v, and is now free\n", args[0], holder.Owner, holder.Token)
			}
			return nil
		})
	})
	return cmd
}
