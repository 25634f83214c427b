package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

func newUpgrade(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Move a format 1 group to format 2",
		Long: `Move a format 1 group to format 2, in which a restarted master votes again at
once, and locks can be shared. Run it when no client of release 1 is left: they
are refused from then on, and there is no way back.

Locking goes on, and every lease is kept. It needs every master. If it is
interrupted, run it again.`,
		Example: "  redfence upgrade",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		return c.withGroup(func(group *admin.Group, _ *redlock.Client) error {
			switch u, err := group.Upgrade(cmd.Context()); {
			case err != nil:
				return fmt.Errorf("%w; run it again once that is mended", err)
			case u.From == 0:
				fmt.Println("The group is new, and will start in format 2.")
			case u.From == 2:
				fmt.Println("The group is in format 2 already.")
			default:
				fmt.Printf("The group is now in format 2. Wait %v before you restart a master: until then it would still sit out.\n", rounded(u.Wait))
			}
			return nil
		})
	})
	return cmd
}

// describeFormat names a group's format, and what an upgrade would bring.
func describeFormat(format int) string {
	if format == 1 {
		return "format 1: redfence upgrade would let a restarted master vote again at once, and allow shared locks; " +
			"run it once no client of release 1 is left"
	}
	return fmt.Sprint("format ", format)
}
