package admin

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/redlock"
)

// inspections is how many locks are looked up at once. They share batches.
const inspections = 64

// A Lock is a name and its holder, or its readers.
type Lock struct {
	Name    string
	Holders []redlock.Holder
}

// List returns the locks that a majority shows as held, sorted by name. The
// client must be one of the same group.
func (g *Group) List(ctx context.Context, client *redlock.Client) ([]Lock, error) {
	found, err := driver.Run(ctx, g.driver, (*protocol.Client).List)
	if err != nil {
		return nil, err
	}
	names := found.Names
	locks := make([]Lock, len(names))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(inspections)
	for i, name := range names {
		lookups.Go(func() error {
			holder, err := client.Inspect(driver.LockOnly(ctx), name)
			holders := []redlock.Holder{holder}
			if holder.Shared {
				holders, err = client.Holders(ctx, name)
			}
			// Each permit is listed under its own name.
			holders = slices.DeleteFunc(holders, func(h redlock.Holder) bool { return h.Foreign || h.Semaphore })
			switch {
			case errors.Is(err, redlock.ErrNotHeld), errors.Is(err, redlock.ErrConfig): // not a lock's name
				return nil
			case err == nil && len(holders) > 0:
				locks[i] = Lock{name, holders}
			}
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(locks, func(l Lock) bool { return l.Name == "" }), nil
}
