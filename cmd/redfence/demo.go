package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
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
			return withOwnMasters(cmd.Context(), func(ctx context.Context, masters *redlocktest.Group) error {
				fmt.Println(describeOwn(masters))
				return demo.Run(ctx, os.Stdout, masters)
			})
		}),
	}
}

func newDev() *cobra.Command {
	return &cobra.Command{
		Use:   "dev",
		Short: "Keep five masters running for development",
		Long: `Keep five masters running on loopback until interrupted, and print the
REDFENCE_MASTERS line for them. They store nothing.`,
		Example: "  redfence dev    # then paste the line it prints into another terminal",
		Args:    cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			return withOwnMasters(cmd.Context(), func(ctx context.Context, masters *redlocktest.Group) error {
				fmt.Fprintln(os.Stderr, describeOwn(masters), "Ctrl-C stops them. In another terminal:")
				fmt.Printf("export REDFENCE_MASTERS=%s\n", strings.Join(masters.Addrs(), ","))
				<-ctx.Done()
				return nil
			})
		}),
	}
}

// withOwnMasters runs fn on a new group, which even a signal does not leave behind.
func withOwnMasters(ctx context.Context, fn func(context.Context, *redlocktest.Group) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	masters, err := redlocktest.New(demo.Masters)
	if err != nil {
		return err
	}
	return errors.Join(fn(ctx, masters), masters.Close())
}

func describeOwn(masters *redlocktest.Group) string {
	if masters.Binary() == "" {
		return "Five masters are running, embedded in this process: there is no redis-server on PATH."
	}
	return fmt.Sprintf("Five masters are running, each a process of %s.", masters.Binary())
}
