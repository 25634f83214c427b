package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/wire"
)

// breakRounds bounds the race with a holder whose renewal puts keys back.
const breakRounds = 10

// A Break is an operator's call to free a name, with its readers and permits.
type Break struct {
	op
	// Broken are the holders that a majority showed, and whose keys were deleted.
	Broken []Shown

	name  string
	token fencing.Token
	open  int // attempts whose keys are still being deleted
}

// Break deletes only keys in our format that have a TTL, and with a token other
// than zero only that holder's. If other keys are in the way it deletes nothing,
// and fails with [ErrHeld].
func (c *Client) Break(name string, token fencing.Token, caller Caller) *Break {
	b := &Break{op: op{c: c, caller: caller}, name: name, token: token}
	b.inspect(name, true, replies.complete, b.choose)
	return b
}

// choose dooms the holders' attempts, or without a holder all, since leftovers
// together can block a name too. Whoever takes the lock next is never among them.
func (b *Break) choose(rs replies) {
	c, foreign := b.c, 0
	all := slices.DeleteFunc(byHolder(rs), func(keys shownKeys) bool {
		ours := keys[0].value.Attempt != "" && !slices.ContainsFunc(keys, func(k shownKey) bool { return k.Left < 0 })
		if !ours && keys[0].Key == c.Prefix+b.name {
			foreign += len(keys)
		}
		return !ours
	})
	if foreign >= c.blocking {
		b.finish(fmt.Errorf("%w: %q is another program's key, and was left alone", ErrHeld, b.name))
		return
	}
	holders := c.holders(b.name, rs)
	b.Broken = slices.DeleteFunc(slices.Clone(holders), func(h Shown) bool { return h.Left < 0 || b.token != 0 && h.Token != b.token })
	doomed := b.Broken
	switch {
	case b.token != 0 && len(doomed) == 0 && len(holders) > 0:
		b.finish(fmt.Errorf("%w: %q is held by %q with token %d, not %d, and was left alone", ErrHeld, b.name, holders[0].Owner, holders[0].Token, b.token))
		return
	case b.token == 0 && len(doomed) == 0:
		for _, keys := range all {
			doomed = append(doomed, Shown{lock: strings.TrimPrefix(keys[0].Key, c.Prefix), attempt: keys[0].value.Attempt})
		}
	}
	if b.open = len(doomed); b.open == 0 {
		b.finish(nil)
	}
	for _, h := range doomed {
		b.release(h, 1)
	}
}

// release deletes an attempt's keys until a round finds none.
func (b *Break) release(h Shown, round int) {
	c := b.c
	keys := wire.NewKeys(c.Prefix, h.lock)
	if permit, ok := wire.ParsePermit(b.name, h.lock); ok {
		keys = wire.PermitKeys(c.Prefix, b.name, permit)
	}
	c.newRound(replies.complete, func(rs replies) {
		switch {
		case b.over:
		case rs.count(wire.Failed) >= c.blocking:
			b.finish(c.noQuorum(rs))
		case rs.count(wire.OK) == 0:
			if b.open--; b.open == 0 {
				b.finish(nil)
			}
		case round == breakRounds:
			b.finish(fmt.Errorf("%w: the holder of %q keeps putting its keys back; try again", ErrHeld, b.name))
		default:
			b.release(h, round+1)
		}
	}).ask(c.all, wire.Found(keys, h.attempt).Release(0, ""))
}
