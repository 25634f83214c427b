package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/transport/endpoint"
)

// regroupTries bounds how often a regroup starts again because a master lost its seal.
const regroupTries = 3

// A Regroup changes a group's list of masters or its max TTL.
type Regroup struct {
	Settings
	Old, New  []endpoint.Endpoint
	NewMaxTTL time.Duration
	// Dead names old masters that are gone for good, and are not asked.
	Dead []string
	// Say reports progress.
	Say func(format string, args ...any)
}

// A Plan is what a regroup does.
type Plan struct {
	Joining, Leaving []string
	Pause            time.Duration // for which locking stops
}

// A regrouper is a client of the new list, and then of the living masters of the old.
type regrouper struct {
	*protocol.Regroup
	driver *driver.Driver
	names  []string
}

func (r Regroup) open() (*regrouper, error) {
	for _, name := range r.Dead {
		if !slices.Contains(endpoint.Names(r.Old), name) || slices.Contains(endpoint.Names(r.New), name) {
			return nil, protocol.ConfigError("%s is declared dead, so it must be in the old list and not in the new; nothing was changed", name)
		}
	}
	living := slices.DeleteFunc(slices.Clone(r.Old), func(e endpoint.Endpoint) bool { return slices.Contains(r.Dead, e.Name) })
	masters, config := slices.Concat(r.New, living), r.config()
	config.Regrouper = true
	change := &protocol.Regroup{OldSize: len(r.Old), NewSize: len(r.New), NewMaxTTL: r.NewMaxTTL}
	return &regrouper{change, driver.Open(masters, config), endpoint.Names(masters)}, nil
}

func (r *regrouper) close() { _ = r.driver.Close() } // nothing is left to send

// named returns each name once, although a master can be in both lists.
func (r *regrouper) named(set protocol.Set) []string {
	names := []string{}
	for i, name := range r.names {
		if set.Has(i) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *regrouper) plan(ctx context.Context) (Plan, error) {
	if _, err := driver.Run(ctx, r.driver, r.Plan); errors.Is(err, protocol.ErrNoQuorum) {
		return Plan{}, fmt.Errorf("%w, except old ones that are gone for good and named with --dead; nothing was changed", err)
	} else if err != nil {
		return Plan{}, fmt.Errorf("%w; nothing was changed", err)
	}
	return Plan{r.named(r.Joining), r.named(r.Leaving), r.Wait}, nil
}

// Plan makes the checks of [Regroup.Run], and stops no locking.
func (r Regroup) Plan(ctx context.Context) (Plan, error) {
	change, err := r.open()
	if err != nil {
		return Plan{}, err
	}
	defer change.close()
	return change.plan(ctx)
}

// Abort puts back a regroup that did not finish, and returns the names of the
// masters that it unsealed, even if it fails on others.
func (r Regroup) Abort(ctx context.Context) (unsealed []string, _ error) {
	change, err := r.open()
	if err != nil {
		return nil, err
	}
	defer change.close()
	abort, err := driver.Run(ctx, change.driver, change.Abort)
	if abort != nil {
		unsealed = change.named(abort.Unsealed)
	}
	switch {
	case errors.Is(err, protocol.ErrNoReturn):
		err = fmt.Errorf("%w; to finish it, run it again without --abort, and then use the new list", err)
	case errors.Is(err, protocol.ErrNoQuorum):
		err = fmt.Errorf("%w; those may be sealed still, so abort again once they answer", err)
	}
	return unsealed, err
}

// Run carries the change out, and returns the names of the masters that it took
// out of the group. It may be interrupted at any point; the masters then serve
// nobody until it has been run again or aborted.
func (r Regroup) Run(ctx context.Context) (retired []string, _ error) {
	change, err := r.open()
	if err != nil {
		return nil, err
	}
	defer change.close()
	plan, err := change.plan(ctx)
	if err != nil {
		return nil, err
	}
	d, retired := change.driver, plan.Leaving

	for try := 1; ; try++ {
		_, err := driver.Run(ctx, d, change.Seal)
		if err == nil {
			r.Say("sealed %d masters; waiting %v for every lease to end", len(r.New)+len(retired), change.Wait.Round(time.Millisecond))
			_, err = driver.Run(ctx, d, change.Open)
		}
		switch {
		case err == nil:
			return retired, nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("%w: masters may stay sealed until regroup is run again, or with --abort", context.Cause(ctx))
		case !errors.Is(err, protocol.ErrSealBroken) || try == regroupTries:
			return nil, fmt.Errorf("%w; some may stay sealed until it is run again, or with --abort", err)
		}
		r.Say("starting again: %v", err)
	}
}
