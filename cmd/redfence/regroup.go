package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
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
interrupt: the masters then serve nobody until it is run again, or put back with
--abort. Start clients with the new list only after it has returned.`,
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
	dryRun := f.Bool("dry-run", false, "print the plan and how long locking would stop, and change nothing")
	abort := f.Bool("abort", false, "put back a regroup that did not finish; give the flags that it had")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "abort")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		if !r.to.given() && r.newMaxTTL < 0 && !*abort {
			return usage("say what to change, with --to, --to-file or --new-max-ttl")
		}
		change, err := r.read(c)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		switch {
		case *dryRun:
			return planRegroup(ctx, change, *asJSON)
		case *abort:
			return abortRegroup(ctx, change, *asJSON)
		}
		return runRegroup(ctx, change, *asJSON)
	})
	return cmd
}

type regroupReport struct {
	Masters  []string `json:"masters"`
	Retired  []string `json:"retired"`
	MaxTTLMS int64    `json:"max_ttl_ms"`
}

func reportRegroup(change *admin.Regroup, retired []string) regroupReport {
	return regroupReport{endpoint.Names(change.New), retired, change.NewMaxTTL.Milliseconds()}
}

func listed(names []string) string { return plain(cmp.Or(strings.Join(names, ", "), "none")) }

func runRegroup(ctx context.Context, change *admin.Regroup, asJSON bool) error {
	retired, err := change.Run(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(reportRegroup(change, retired))
	}
	fmt.Printf("The group is now %s, with a max TTL of %v.\n", listed(endpoint.Names(change.New)), change.NewMaxTTL)
	if len(retired) > 0 {
		fmt.Printf("Stop every client that has the old list, and then shut down %s.\n", listed(retired))
	}
	return nil
}

func planRegroup(ctx context.Context, change *admin.Regroup, asJSON bool) error {
	plan, err := change.Plan(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(struct {
			regroupReport
			Joining []string `json:"joining"`
			PauseMS int64    `json:"pause_ms"`
		}{reportRegroup(change, plan.Leaving), plan.Joining, plan.Pause.Milliseconds()})
	}
	fmt.Printf("The group would be %s, with a max TTL of %v.\n", listed(endpoint.Names(change.New)), change.NewMaxTTL)
	fmt.Printf("Joining: %s\nLeaving: %s\n", listed(plan.Joining), listed(slices.Concat(plan.Leaving, change.Dead)))
	fmt.Printf("Locking would stop for %v, and every lease would be lost. Nothing was changed.\n", rounded(plan.Pause))
	return nil
}

func abortRegroup(ctx context.Context, change *admin.Regroup, asJSON bool) error {
	unsealed, err := change.Abort(ctx)
	switch {
	case err != nil && len(unsealed) == 0:
	case asJSON:
		err = errors.Join(err, printJSON(struct {
			Unsealed []string `json:"unsealed"`
		}{unsealed}))
	case len(unsealed) == 0:
		fmt.Println("No master is sealed by a regroup, so there is nothing to put back.")
	default:
		fmt.Printf("Put back as before the regroup: %s.\n", listed(unsealed))
	}
	return err
}

// read returns the change that the flags describe.
func (r *regrouping) read(c *connection) (_ *admin.Regroup, err error) {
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

	change := &admin.Regroup{Settings: c.Settings, NewMaxTTL: r.newMaxTTL, Say: say}
	if change.Dead, err = r.deadNames(); err != nil {
		return nil, usage("--dead: %w", err)
	}
	if change.Old, err = admin.Parse(c.addrs); err != nil {
		return nil, err
	}
	if change.New, err = admin.Parse(to); err != nil {
		return nil, err
	}
	return change, nil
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
