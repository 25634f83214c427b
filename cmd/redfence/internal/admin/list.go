package admin

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/redlock"
)

// inspections is how many locks are looked up at once. They share batches.
const inspections = 64

var (
	scanScript  = loadScript("scan")
	globSpecial = regexp.MustCompile(`[\\*?\[\]]`)
)

// A Lock is a name and its holder.
type Lock struct {
	Name string
	redlock.Holder
}

// List returns the locks that a majority shows as held, sorted by name. The
// client must be one of the same group.
func (g *Group) List(ctx context.Context, client *redlock.Client) ([]Lock, error) {
	if _, err := client.Status(ctx); err != nil {
		return nil, err
	}
	// A lock that a majority holds is on one master, at least, of any other majority.
	found, failures := AskAll(g.Masters, func(m *Master) ([]string, error) { return m.scan(ctx) })
	if err := g.needMajority(failures); err != nil {
		return nil, err
	}
	names := slices.Concat(found...)
	slices.Sort(names)
	names = slices.Compact(names)

	locks := make([]Lock, len(names))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(inspections)
	for i, name := range names {
		lookups.Go(func() error {
			holder, err := client.Inspect(ctx, name)
			switch {
			case errors.Is(err, redlock.ErrNotHeld), errors.Is(err, redlock.ErrConfig): // not a lock's name
				return nil
			case err == nil && !holder.Foreign:
				locks[i] = Lock{name, holder}
			}
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(locks, func(l Lock) bool { return l.Name == "" }), nil
}

// scan returns the names of the keys that look like locks.
func (m *Master) scan(ctx context.Context) (names []string, _ error) {
	pattern := globSpecial.ReplaceAllString(m.settings.Prefix, `\$0`) + "*"
	for cursor := "0"; ; {
		page, err := m.Run(ctx, scanScript, cursor, pattern)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return nil, errMalformed
		}
		for _, key := range page[1:] {
			names = append(names, strings.TrimPrefix(key, m.settings.Prefix))
		}
		if cursor = page[0]; cursor == "0" {
			return names, nil
		}
	}
}
