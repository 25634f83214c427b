package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/demo"
	"github.com/redfence/redfence/redlock/redlocktest"
)

func newDemo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Show a lock, a refused stale write and failing masters",
		Long: `Start five masters, and show a lock, a refused stale write and failing masters.
The masters are redis-server processes if one is on PATH, and embedded otherwise.`,
		Example: "  redfence demo",
		Args:    cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			masters, err := redlocktest.New(demo.Masters)
			if err != nil {
				return err
			}
			fmt.Println(describeOwn(demo.Masters, masters.Binary()))
			return errors.Join(demo.Run(ctx, os.Stdout, masters), masters.Close())
		}),
	}
}

// untilSignal catches what would end the program and leave its masters behind.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
}

func describeOwn(count int, binary string) string {
	running, each := fmt.Sprintf("%d masters are running", count), "each "
	if count == 1 {
		running, each = "One master is running", ""
	}
	if binary == "" {
		return running + ", embedded in this process: there is no redis-server on PATH."
	}
	return fmt.Sprintf("%s, %sa process of %s.", running, each, binary)
}
