package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// Shown is whoever a majority of the masters shows holding a lock. See redlock.Holder.
type Shown struct {
	Owner            string
	Token            int64
	Settled, Foreign bool
	Left             time.Duration
	Waiters          int
}

// An Inspect is one call that asks who holds a lock.
type Inspect struct {
	op
	Shown Shown
}

// Inspect fails with [ErrNotHeld] if no majority shows one holder.
func (c *Client) Inspect(name string, caller Caller) *Inspect {
	in := &Inspect{op: op{c: c, caller: caller}}
	decided := func(rs replies) bool {
		keys := commonest(rs)
		return rs.heard() == quorum.Lost ||
			rs.heard() == quorum.Won && len(keys)+rs.count(wire.Pending) < c.majority ||
			len(keys) >= c.majority && slices.ContainsFunc(keys, func(k shownKey) bool { return k.recorded != 0 })
	}
	in.inspect(name, decided, func(rs replies) {
		if shown, ok := c.holder(rs); ok {
			in.Shown = shown
			in.finish(nil)
		} else {
			in.finish(fmt.Errorf("%w: %q", ErrNotHeld, name))
		}
	})
	return in
}

// inspect goes on with what a majority of voters has under a name.
func (o *op) inspect(name string, enough func(replies) bool, then func(replies)) {
	o.withVoters(func() {
		keys := wire.NewKeys(o.c.Prefix, name)
		o.ask(keys.Inspect(), enough, func(rs replies) {
			if rs.heard() == quorum.Won {
				then(rs)
			} else {
				o.finish(o.c.noQuorum(rs))
			}
		})
	}, o.finish)
}

// A shownKey is a lock's key as one master shows it.
type shownKey struct {
	wire.Value // zero for another program's key
	id         string
	left       time.Duration
	waiters    int
	recorded   int64
}

func shownKeys(rs replies) (keys []shownKey) {
	for _, r := range rs {
		if d := r.Detail; r.Status == wire.Held {
			k := shownKey{id: ":" + d.Value, left: d.Left, waiters: int(d.Numbers[0])}
			if value, ours := wire.ParseValue(d.Value); ours {
				k.Value, k.id, k.recorded = value, value.Attempt, d.Numbers[1]
			}
			keys = append(keys, k)
		}
	}
	return keys
}

// commonest returns the keys of the holder that most masters show.
func commonest(rs replies) (most []shownKey) {
	byHolder := map[string][]shownKey{}
	for _, k := range shownKeys(rs) {
		if byHolder[k.id] = append(byHolder[k.id], k); len(byHolder[k.id]) > len(most) {
			most = byHolder[k.id]
		}
	}
	return most
}

// holder sums up the keys of the holder that a majority shows, if there is one.
func (c *Client) holder(rs replies) (Shown, bool) {
	keys := commonest(rs)
	if len(keys) < c.majority {
		return Shown{}, false
	}
	slices.SortFunc(keys, func(a, b shownKey) int { return cmp.Compare(b.left, a.left) })
	h := Shown{Owner: keys[0].Owner, Foreign: keys[0].Attempt == "", Left: keys[c.majority-1].left}
	var recorded, agreed, highest int64
	votes := map[int64]int{}
	for _, k := range keys {
		h.Waiters = max(h.Waiters, k.waiters)
		recorded, highest = max(recorded, k.recorded), max(highest, k.Vote)
		if votes[k.Vote]++; votes[k.Vote] >= c.majority {
			agreed = k.Vote
		}
	}
	// With votes 5, 5, 5, 7, 7 the token is 5, or is about to be confirmed as 7.
	h.Token = cmp.Or(recorded, agreed)
	h.Settled = recorded != 0 || agreed != 0 && agreed == highest && rs.count(wire.Held, wire.Numbers) == len(rs)
	return h, true
}
