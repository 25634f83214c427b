package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/redlock"
)

func newReady(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ready",
		Short: "Exit with 0 once every master votes, and help them to",
		Long: `Exit with 0 once every master votes, and help a restarted one to catch up. After
--timeout, name those that do not vote, and exit with 69.

With --only it is one master's readiness probe. It still needs the whole list.
The members of a new group are ready as they start, one after another.`,
		Example: `  redfence ready --timeout 5m    # between the steps of a rolling restart
  redfence ready --only redis1:6379 --timeout 0`,
		Args: cobra.NoArgs,
	}
	timeout := 10 * time.Second
	cmd.Flags().Var((*duration)(&timeout), "timeout", "give up after this long; 0 asks once")
	only := cmd.Flags().String("only", "", "wait for this `master` of the list alone")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		timeout = max(timeout, time.Nanosecond) // zero would wait for ever
		return c.withClient(func(client *redlock.Client) error {
			if !cmd.Flags().Changed("only") {
				_, err := admin.AwaitAll(cmd.Context(), client, timeout, say)
				return err
			}
			master, err := placeIn(c.addrs, *only)
			if err != nil {
				return err
			}
			return admin.AwaitOne(cmd.Context(), client, master, timeout, say)
		})
	})
	return cmd
}

// placeIn finds a master in a list, by its address or by the name that status shows.
func placeIn(addrs []string, master string) (int, error) {
	list, err := admin.Parse(addrs)
	if err != nil {
		return 0, err
	}
	names, master := endpoint.Names(list), strings.TrimSpace(master)
	if parsed, err := endpoint.ParseAll([]string{master}); err == nil && len(parsed) == 1 {
		master = parsed[0].Name
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, master) }); i >= 0 {
		return i, nil
	}
	return 0, usage("--only must be one of the masters: %s", strings.Join(names, ", "))
}
