package protocol

import (
	"fmt"
	"slices"

	"github.com/redfence/redfence/internal/wire"
)

// breakRounds bounds the race with a holder whose renewal puts keys back.
const breakRounds = 10

// A Break is an operator's call to free a lock.
type Break struct {
	op
	// Broken is the holder whose keys were deleted, or nil if no majority showed one.
	Broken *Shown

	name   string
	doomed []string // attempts
	rounds int
}

// Break deletes only keys in our format that have a TTL. If other keys are in
// the way it deletes nothing, and fails with [ErrHeld].
func (c *Client) Break(name string, caller Caller) *Break {
	b := &Break{op: op{c: c, caller: caller}, name: name}
	b.inspect(name, replies.complete, b.choose)
	return b
}

// choose dooms the holder's attempt, or without a holder all, since leftovers
// together can block a name too. Whoever takes the lock next is never among them.
func (b *Break) choose(rs replies) {
	keys := shownKeys(rs)
	foreign := len(keys)
	keys = slices.DeleteFunc(keys, func(k shownKey) bool { return k.Attempt == "" || k.left < 0 })
	if foreign -= len(keys); foreign >= b.c.blocking {
		b.finish(fmt.Errorf("%w: %q is another program's key, and was left alone", ErrHeld, b.name))
		return
	}
	if holder, ok := b.c.holder(rs); ok {
		b.Broken, keys = &holder, commonest(rs)
	}
	for _, k := range keys {
		if !slices.Contains(b.doomed, k.Attempt) {
			b.doomed = append(b.doomed, k.Attempt)
		}
	}
	b.release()
}

// release deletes each attempt's keys until a round finds none.
func (b *Break) release() {
	c := b.c
	if len(b.doomed) == 0 {
		b.finish(nil)
		return
	}
	b.ask(wire.Found(wire.NewKeys(c.Prefix, b.name), b.doomed[0]).Release(0, ""), replies.complete, func(rs replies) {
		switch b.rounds++; {
		case rs.count(wire.Failed) >= c.blocking:
			b.finish(c.noQuorum(rs))
		case rs.count(wire.OK) == 0:
			b.doomed, b.rounds = b.doomed[1:], 0
			b.release()
		case b.rounds == breakRounds:
			b.finish(fmt.Errorf("%w: the holder of %q keeps putting its keys back; try again", ErrHeld, b.name))
		default:
			b.release()
		}
	})
}
