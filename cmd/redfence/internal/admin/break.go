package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
	"github.com/redfence/redfence/redlock"
)

// breakRounds bounds the race with a holder whose renewal puts keys back.
const breakRounds = 10

var (
	readScript   = loadScript("read")
	deleteScript = loadScript("delete")
)

// A key is what one master has under a lock's name.
type key struct {
	present      bool
	raw          string
	master.Value // zero unless it is a lock of ours
}

// Break frees a lock, and returns the holder whose keys it deleted, or nil if
// no majority showed one. It deletes only keys in our format that have a TTL.
// If other keys are in the way it deletes nothing, and returns [redlock.ErrHeld].
// The client must be one of the same group.
func (g *Group) Break(ctx context.Context, client *redlock.Client, name string) (*redlock.Holder, error) {
	holder, inspected := client.Inspect(ctx, name)
	if inspected != nil && !errors.Is(inspected, redlock.ErrNotHeld) {
		return nil, inspected
	}
	keys, failures := AskAll(g.Masters, func(m *Master) (key, error) { return m.read(ctx, name) })
	if err := g.needMajority(failures); err != nil {
		return nil, err
	}
	foreign := 0
	for _, k := range keys {
		if k.present && k.Attempt == "" {
			foreign++
		}
	}
	if foreign >= quorum.Blocking(len(keys)) {
		return nil, fmt.Errorf("%w: %q is another program's key, and was left alone", redlock.ErrHeld, name)
	}
	if err := g.deleteAll(ctx, name, doomed(keys)); err != nil {
		return nil, err
	}
	switch broken, held := holding(keys); {
	case !held:
		return nil, nil
	case errors.Is(inspected, redlock.ErrNotHeld) || broken.Owner != holder.Owner: // it changed hands since Inspect
		return &redlock.Holder{Owner: broken.Owner, Token: fencing.Token(broken.Vote)}, nil
	}
	return &holder, nil
}

// holding returns the lock that a majority of the keys shows.
func holding(keys []key) (master.Value, bool) {
	votes := map[string]int{}
	for _, k := range keys {
		if votes[k.Attempt]++; k.Attempt != "" && votes[k.Attempt] == quorum.Majority(len(keys)) {
			return k.Value, true
		}
	}
	return master.Value{}, false
}

// doomed returns the attempts whose keys must go: the holder's, or without a
// holder all, since leftovers together can block a name too. Whoever takes the
// lock once these are gone is never among them.
func doomed(keys []key) (attempts []string) {
	if lock, held := holding(keys); held {
		return []string{lock.Attempt}
	}
	for _, k := range keys {
		if k.Attempt != "" {
			attempts = append(attempts, k.Attempt)
		}
	}
	return attempts
}

// deleteAll deletes the attempts' keys until a round finds none.
func (g *Group) deleteAll(ctx context.Context, name string, attempts []string) error {
	for range breakRounds {
		found, failures := AskAll(g.Masters, func(m *Master) (bool, error) {
			k, err := m.read(ctx, name)
			if err != nil || !slices.Contains(attempts, k.Attempt) {
				return false, err
			}
			_, err = m.Run(ctx, deleteScript, g.Prefix+name, k.raw)
			return err == nil, err
		})
		if err := g.needMajority(failures); err != nil || !slices.Contains(found, true) {
			return err
		}
	}
	return fmt.Errorf("%w: the holder of %q keeps putting its keys back; try again", redlock.ErrHeld, name)
}

func (m *Master) read(ctx context.Context, name string) (key, error) {
	reply, err := m.Run(ctx, readScript, m.settings.Prefix+name)
	if len(reply) == 0 {
		return key{}, err
	}
	k := key{present: true, raw: reply[0]}
	if value, ours := master.ParseValue(k.raw); ours {
		k.Value = value
	}
	return k, nil
}
