package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/transport/masterlist"
	"github.com/redfence/redfence/redlock"
)

// regrouping is the flags of regroup.
type regrouping struct {
	to        mastersFlags
	newMaxTTL time.Duration // negative unless set
	dead      []string
}

func newRegroup(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "regroup [--to LIST] [--new-max-ttl DURATION]",
		Short: "Change the number of masters, or lower the max TTL",
		Long: `Change the number of masters, or lower the max TTL that they remember, with
tokens still rising. --masters and --max-ttl describe the group as it is now.

All locking stops for one max TTL, and every lease is lost. It is safe to
interrupt: the masters then serve nobody until it is run again. Start clients
with the new list only after it has returned.`,
		Example: `  redfence regroup --masters a:6379,b:6379,c:6379 --to a:6379,b:6379,c:6379,d:6379,e:6379
  redfence regroup --masters-file five.txt --to-file three.txt --dead e:6379
  redfence regroup --max-ttl 10m --new-max-ttl 30s`,
		Args: cobra.NoArgs,
	}
	r := &regrouping{newMaxTTL: -1}
	f := cmd.Flags()
	r.to.define(f, "to", "the new `list` of masters (default the same)")
	_ = cmd.MarkFlagFilename("to-file")
	f.Var((*duration)(&r.newMaxTTL), "new-max-ttl", "the max TTL of the clients afterwards (default the same)")
	f.StringArrayVar(&r.dead, "dead", nil, "`list` of old masters that are gone for good, and will not be asked")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		if !r.to.given() && r.newMaxTTL < 0 {
			return usage("say what to change, with --to, --to-file or --new-max-ttl")
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		result, err := r.run(ctx, c)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(result)
		}
		fmt.Printf("The group is now %s, with a max TTL of %v.\n", plain(strings.Join(result.Masters, ", ")), r.newMaxTTL)
		if len(result.Retired) > 0 {
			fmt.Printf("Stop every client that has the old list, and then shut down %s.\n", plain(strings.Join(result.Retired, ", ")))
		}
		return nil
	})
	return cmd
}

type regroupReport struct {
	Masters  []string `json:"masters"`
	Retired  []string `json:"retired"`
	MaxTTLMS int64    `json:"max_ttl_ms"`
}

func (r *regrouping) run(ctx context.Context, c *connection) (_ *regroupReport, err error) {
	if err := c.load(); err != nil {
		return nil, err
	}
	to := c.addrs
	if r.to.given() {
		if to, err = r.to.read(); err != nil {
			return nil, err
		}
	}
	if r.newMaxTTL < 0 {
		r.newMaxTTL = c.MaxTTL
	}
	if err := c.vet(c.addrs); err != nil {
		return nil, err
	}
	if err := c.vet(to, redlock.WithMaxTTL(r.newMaxTTL)); err != nil {
		return nil, fmt.Errorf("the new group: %w", err)
	}

	change := admin.Regroup{Settings: c.Settings, NewMaxTTL: r.newMaxTTL, Say: say}
	if change.Dead, err = r.deadNames(); err != nil {
		return nil, usage("--dead: %w", err)
	}
	if change.Old, err = admin.Parse(c.addrs); err != nil {
		return nil, err
	}
	if change.New, err = admin.Parse(to); err != nil {
		return nil, err
	}

	retired, err := change.Run(ctx)
	return &regroupReport{endpoint.Names(change.New), retired, r.newMaxTTL.Milliseconds()}, err
}

func (r *regrouping) deadNames() ([]string, error) {
	if r.dead == nil {
		return nil, nil
	}
	addrs, err := masterlist.Parse(strings.Join(r.dead, " "))
	if err != nil {
		return nil, err
	}
	endpoints, err := endpoint.ParseAll(addrs)
	return endpoint.Names(endpoints), err
}
