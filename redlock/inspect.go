package redlock

import (
	"context"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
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
	if err := protocol.CheckName(name); err != nil {
		return Holder{}, err
	}
	in, err := driver.Run(ctx, c.driver, func(core *protocol.Client, caller protocol.Caller) *protocol.Inspect {
		return core.Inspect(name, caller)
	})
	if err != nil {
		return Holder{}, public(err)
	}
	s := in.Shown
	return Holder{Owner: s.Owner, Token: fencing.Token(s.Token), Settled: s.Settled, Foreign: s.Foreign, Left: s.Left, Waiters: s.Waiters}, nil
}
