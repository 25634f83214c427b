package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/quorum"
)

func newDev() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Keep masters running for development",
		Long: `Keep masters running on loopback until interrupted, and print the
REDFENCE_MASTERS line for them once they answer. They store nothing.`,
		Example: `  redfence dev    # then paste the line it prints into another terminal
  redfence dev --port 7001 --count 3`,
		Args: cobra.NoArgs,
	}
	count := cmd.Flags().Int("count", 5, "the `number` of masters")
	port := cmd.Flags().Int("port", 0, "the first master's `port`; the others follow it (default free ports)")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		if *count < 1 || *count > quorum.MaxVoters {
			return usage("--count is %d; a group has 1 to %d masters", *count, quorum.MaxVoters)
		}
		if highest := math.MaxUint16 - *count + 1; *port < 0 || *port > highest {
			return usage("--port is %d; with --count %d it can be 1 to %d", *port, *count, highest)
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		masters, binary, err := testbed.StartLocal(*count, *port)
		if err != nil {
			return fmt.Errorf("cannot start the masters: %w", err)
		}
		fmt.Fprintln(os.Stderr, describeOwn(*count, binary), "Stop with Ctrl-C. In another terminal:")
		if _, err = fmt.Printf("export REDFENCE_MASTERS=%s\n", strings.Join(masters.Addrs(), ",")); err == nil {
			<-ctx.Done()
		}
		return errors.Join(err, masters.Close())
	})
	return cmd
}
