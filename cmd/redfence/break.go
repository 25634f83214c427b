package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

func newBreak(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "break NAME",
		Short: "Force a lock free",
		Long: `Force a lock free: its holder, its readers, or every permit of a semaphore. A
holder learns of that only at its next renewal, so it may overlap the next one,
whose token is higher. Another program's key is never deleted, nor with --token
another holder's: the exit status is then 1.`,
		Example: `  redfence break backup
  redfence break --token 1798350000000042 backup
  redfence break workers:permit:3`,
		Args: cobra.ExactArgs(1),
	}
	tokenText := cmd.Flags().String("token", "", "free only the holder that has this `token`")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) (err error) {
		var token fencing.Token
		if cmd.Flags().Changed("token") {
			if token, err = fencing.ParseToken(strings.TrimSpace(*tokenText)); err != nil {
				return usage("--token: %w", err)
			}
		}
		if err := c.masters.checkNames(args); err != nil {
			return err
		}
		return c.withGroup(func(group *admin.Group, _ *redlock.Client) error {
			holders, err := group.Break(cmd.Context(), args[0], token)
			switch {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(reportLock(args[0], holders))
			case holders == nil:
				fmt.Printf("%q was not held\n", args[0])
			}
			for _, h := range holders {
				outcome := "is now free"
				if h.Shared {
					outcome = "that reader is gone"
				}
				fmt.Printf("%s was %s by %q with token %v, and %s\n", subject(args[0], h), verb(h), h.Owner, h.Token, outcome)
			}
			return nil
		})
	})
	return cmd
}
