package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// Shown is someone whom a majority of the masters shows holding a name.
type Shown struct {
	Description
	lock    string // the name, or one of its permits
	attempt string
}

// A Description has the fields of redlock.Holder.
type Description struct {
	Owner             string
	Token             fencing.Token
	Settled, Foreign  bool
	Left              time.Duration
	Waiters           int
	Since             time.Time
	Shared, Semaphore bool
	Permit            int
}

// An Inspect is one call that asks who holds a name.
type Inspect struct {
	op
	Holders []Shown // the lock's holder or its readers, oldest first, and then those of permits
	dozer   dozer
}

// A Scope says whether an Inspect looks at a name's permits, which takes a
// master some thirty times as long as the name itself.
type Scope int

// The scopes.
const (
	LockOrPermits Scope = iota // the permits only if the name itself is not held
	LockAndPermits
	LockOnly
)

// Inspect fails with [ErrNotHeld] if no majority shows any holder.
func (c *Client) Inspect(name string, scope Scope, caller Caller) *Inspect {
	in := &Inspect{op: op{c: c, caller: caller}}
	in.look(name, scope, func() {})
	return in
}

// look calls heard before it finishes, if a majority has answered.
func (in *Inspect) look(name string, scope Scope, heard func()) {
	c := in.c
	decided := func(rs replies) bool {
		pending := rs.count(wire.Pending)
		return rs.heard() == quorum.Lost || rs.heard() == quorum.Won && !slices.ContainsFunc(byHolder(rs), func(keys shownKeys) bool {
			return len(keys)+pending >= c.majority && (len(keys) < c.majority || keys.recorded() == 0)
		})
	}
	in.inspect(name, scope == LockAndPermits, decided, func(rs replies) {
		in.Holders = c.holders(name, rs)
		if len(in.Holders) == 0 && scope == LockOrPermits {
			in.look(name, LockAndPermits, heard)
			return
		}
		if heard(); len(in.Holders) == 0 {
			in.finish(fmt.Errorf("%w: %q", ErrNotHeld, name))
		} else {
			in.finish(nil)
		}
	})
}

// inspect goes on with what a majority of voters has under a name.
func (o *op) inspect(name string, permits bool, enough func(replies) bool, then func(replies)) {
	c, count := o.c, 0
	if permits {
		count = wire.MaxNames
	}
	o.withVoters(func() {
		keys := wire.NewKeys(c.Prefix, name)
		o.ask(keys.Inspect(count, c.looksNew()), enough, func(rs replies) {
			if rs.heard() == quorum.Won {
				then(rs)
			} else {
				o.finish(c.noQuorum(rs))
			}
		})
	}, o.finish)
}

// shownKeys are one holder's keys, each as one master shows it.
type shownKeys []shownKey

type shownKey struct {
	wire.Entry
	value   wire.Value // zero for another program's key
	master  int
	waiters int
}

func (keys shownKeys) recorded() (token int64) {
	for _, k := range keys {
		if k.value.Attempt != "" {
			token = max(token, k.Recorded)
		}
	}
	return token
}

func byHolder(rs replies) (all []shownKeys) {
	place := map[[2]string]int{}
	for master, r := range rs {
		if r.Status != wire.Page {
			continue
		}
		for _, e := range r.Detail.Entries {
			k := shownKey{Entry: e, master: master, waiters: int(r.Detail.Numbers[0])}
			k.value, _ = wire.ParseValue(e.Value)
			id := [2]string{e.Key, cmp.Or(k.value.Attempt, ":"+e.Value)}
			i, known := place[id]
			if !known {
				i, place[id], all = len(all), len(all), append(all, nil)
			}
			if n := len(all[i]); n == 0 || all[i][n-1].master != master {
				all[i] = append(all[i], k)
			}
		}
	}
	return all
}

// holders sums up the keys of each holder that a majority shows.
func (c *Client) holders(name string, rs replies) (holders []Shown) {
	for _, keys := range byHolder(rs) {
		if len(keys) >= c.majority {
			holders = append(holders, c.holder(keys, rs.count(wire.Page) == len(rs)))
		}
	}
	slices.SortFunc(holders, func(a, b Shown) int {
		return cmp.Or(cmp.Compare(len(a.lock), len(b.lock)), cmp.Compare(a.lock, b.lock), cmp.Compare(a.attempt, b.attempt))
	})
	// Under a permit's name, another program's key is none of this name's business.
	holders = slices.DeleteFunc(holders, func(h Shown) bool { return h.Foreign && h.lock != name })
	for i := range holders {
		h := &holders[i]
		if permit, ok := wire.ParsePermit(name, h.lock); ok {
			h.Permit, h.Semaphore = permit, true
		}
	}
	return holders
}

func (c *Client) holder(keys shownKeys, heardAll bool) Shown {
	slices.SortFunc(keys, func(a, b shownKey) int { return cmp.Compare(b.Left, a.Left) })
	v := keys[0].value
	h := Shown{Description{Owner: v.Owner, Foreign: v.Attempt == "", Left: keys[c.majority-1].Left}, strings.TrimPrefix(keys[0].Key, c.Prefix), v.Attempt}
	var agreed, highest int64
	votes := map[int64]int{}
	for _, k := range keys {
		h.Waiters, highest = max(h.Waiters, k.waiters), max(highest, k.value.Vote)
		if votes[k.value.Vote]++; votes[k.value.Vote] >= c.majority {
			agreed = k.value.Vote
		}
	}
	if h.Foreign || v.Attempt == c.nobody.Attempt {
		return h
	}
	// With votes 5, 5, 5, 7, 7 the token is 5, or is about to be confirmed as 7.
	h.Token = fencing.Token(cmp.Or(keys.recorded(), agreed))
	h.Settled = keys.recorded() != 0 || agreed != 0 && agreed == highest && heardAll
	h.Shared, h.Since = wire.IsReader(v.Attempt) && strings.HasPrefix(v.Attempt, wire.Tag(c.Prefix)), wire.Began(c.Prefix, v.Attempt)
	return h
}
