package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

const admitRisk = "a lease from before the masters lost their data can now overlap a new one; tokens still rise, so fenced storage stays safe"

func newAdmit(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "admit --force",
		Short: "End the sit-out of masters now, on your word that no holder is left",
		Long: `End the sit-out of every master now. Masters sit out when too few of the others
are left to copy the leases from. Use this only if every process that held a
lock has ended: one that still runs can overlap the next holder.

Tokens still rise, provided that one master's clock is right. A majority of the
masters has to answer.`,
		Example: "  redfence admit --force",
		Args:    cobra.NoArgs,
	}
	force := cmd.Flags().Bool("force", false, "confirm that no holder is left")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		if !*force {
			return usage("admit needs --force, as your word that no holder is left. Afterwards %s", admitRisk)
		}
		return c.withGroup(func(group *admin.Group, client *redlock.Client) error {
			forced, err := group.ForceAdmit(cmd.Context())
			if forced {
				say("%s", admitRisk)
			}
			if err != nil {
				return err
			}
			var s status
			s.masters, err = client.Status(cmd.Context())
			return errors.Join(err, s.show(*asJSON))
		})
	})
	return cmd
}
