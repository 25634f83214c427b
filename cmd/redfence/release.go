package main

import (
	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/redlock"
)

func newRelease(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release HANDLE",
		Short: "Free a lock that acquire has taken",
		Long: `Free the lock that a handle from acquire stands for. The exit status is 75 if
the handle has been used, or its lock has expired or been broken: someone else
may have held the lock meanwhile. To free a lock by its name, see break.`,
		Example: `  redfence release "$REDFENCE_HANDLE"`,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usage("one handle is needed, as acquire prints it: redfence %s", cmd.Use)
		}
		return c.withClient(func(client *redlock.Client) error {
			uninterrupted() // halfway through, the lock is taken and the handle spent
			lease, err := runner.Request{Client: client, Handle: args[0], TryTime: tryTime(c)}.Release()
			if err != nil || !*asJSON {
				return err
			}
			return printJSON(reportLease(lease))
		})
	})
	return cmd
}
