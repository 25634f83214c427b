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

// Run carries the change out, and returns the names of the masters that it took
// out of the group. It may be interrupted at any point; the masters then serve
// nobody until it has been run again.
func (r Regroup) Run(ctx context.Context) (retired []string, _ error) {
	for _, name := range r.Dead {
		if !slices.Contains(endpoint.Names(r.Old), name) || slices.Contains(endpoint.Names(r.New), name) {
			return nil, protocol.ConfigError("%s is declared dead, so it must be in the old list and not in the new; nothing was changed", name)
		}
	}
	living := slices.DeleteFunc(slices.Clone(r.Old), func(e endpoint.Endpoint) bool { return slices.Contains(r.Dead, e.Name) })
	masters, config := slices.Concat(r.New, living), r.config()
	config.Regrouper = true
	d := driver.Open(masters, config)
	defer func() { _ = d.Close() }() // nothing is left to send

	change := &protocol.Regroup{OldSize: len(r.Old), NewSize: len(r.New), NewMaxTTL: r.NewMaxTTL}
	if _, err := driver.Run(ctx, d, change.Plan); errors.Is(err, protocol.ErrNoQuorum) {
		return nil, fmt.Errorf("%w, except old ones that are gone for good and named with --dead; nothing was changed", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	retired = []string{}
	for i, m := range masters {
		if change.Leaving.Has(i) {
			retired = append(retired, m.Name)
		}
	}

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
			return nil, fmt.Errorf("%w: masters may stay sealed until regroup is run again", context.Cause(ctx))
		case !errors.Is(err, protocol.ErrSealBroken) || try == regroupTries:
			return nil, fmt.Errorf("%w; some may stay sealed until it is run again", err)
		}
		r.Say("starting again: %v", err)
	}
}
