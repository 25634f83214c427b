package redlock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
)

// A Holder is whoever a majority of the masters shows holding a lock.
type Holder struct {
	Owner string
	// Token is the vote that a majority stores, or the token that the holder
	// recorded when it renewed. It is zero if the masters show neither.
	Token fencing.Token
	// Settled says that Token is certainly the holder's. Without it, the lock
	// may have been taken a moment ago, with a higher vote still to be confirmed.
	// A lease's first renewal settles its token.
	Settled bool
	// Foreign says that the key is another program's, with no owner or token.
	Foreign bool
	// Left is how long a majority keeps the lock unless it is renewed. It is
	// negative for a key that never expires.
	Left time.Duration
	// Waiters counts the clients in the lock's queue.
	Waiters int
}

// Inspect returns who holds a lock, or [ErrNotHeld] if no majority shows one
// holder, or [ErrNoQuorum]. The answer can be out of date by the time it is
// read: it informs people, and only a [Lease] grants anything.
func (c *Client) Inspect(ctx context.Context, name string) (Holder, error) {
	if err := checkName(name); err != nil {
		return Holder{}, err
	}
	if err := c.begin(ctx); err != nil {
		return Holder{}, err
	}
	defer c.calls.Done()
	g := c.group
	if err := g.awaitVoters(ctx); err != nil {
		return Holder{}, err
	}
	rs, err := g.ask(ctx, master.NewKeys(c.config.prefix, []string{name}).Inspect(), func(rs replies) bool {
		keys := commonest(rs)
		return rs.heard() == quorum.Lost ||
			rs.heard() == quorum.Won && len(keys)+rs.count(master.Pending) < g.majority ||
			len(keys) >= g.majority && slices.ContainsFunc(keys, func(k shownKey) bool { return k.recorded != 0 })
	})
	if err != nil {
		return Holder{}, err
	}
	if rs.heard() != quorum.Won {
		return Holder{}, g.noQuorum(rs)
	}
	keys := commonest(rs)
	if len(keys) < g.majority {
		return Holder{}, fmt.Errorf("%w: %q", ErrNotHeld, name)
	}
	return g.holder(keys, rs.count(master.Held, master.Numbers) == len(rs)), nil
}

// A shownKey is a lock's key as one master shows it.
type shownKey struct {
	master.Value
	ours     bool
	left     time.Duration
	waiters  int
	recorded int64
}

// commonest returns the keys of the holder that most masters show.
func commonest(rs replies) []shownKey {
	var most []shownKey
	byHolder := map[string][]shownKey{}
	for _, r := range rs {
		if r.Status != master.Held {
			continue
		}
		d := r.Detail
		k := shownKey{left: d.Left, waiters: int(d.Numbers[0])}
		if k.Value, k.ours = master.ParseValue(d.Value); k.ours {
			k.recorded = d.Numbers[1]
		}
		id := cmp.Or(k.Attempt, ":"+d.Value)
		if byHolder[id] = append(byHolder[id], k); len(byHolder[id]) > len(most) {
			most = byHolder[id]
		}
	}
	return most
}

// holder sums up the keys of a holder that a majority shows.
func (g *group) holder(keys []shownKey, heardAll bool) Holder {
	slices.SortFunc(keys, func(a, b shownKey) int { return cmp.Compare(b.left, a.left) })
	h := Holder{Owner: keys[0].Owner, Foreign: !keys[0].ours, Left: keys[g.majority-1].left}
	var recorded, agreed, highest int64
	votes := map[int64]int{}
	for _, k := range keys {
		h.Waiters = max(h.Waiters, k.waiters)
		recorded, highest = max(recorded, k.recorded), max(highest, k.Vote)
		if votes[k.Vote]++; votes[k.Vote] >= g.majority {
			agreed = k.Vote
		}
	}
	// With votes 5, 5, 5, 7, 7 the token is 5, or is about to be confirmed as 7.
	h.Token = fencing.Token(cmp.Or(recorded, agreed))
	h.Settled = recorded != 0 || agreed != 0 && agreed == highest && heardAll
	return h
}
