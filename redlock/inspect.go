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
	// Since is when it asked for the lock, by its own clock. It is zero for a
	// client of release 1.
	Since time.Time
	// Shared says that it is a reader.
	Shared bool
	// Semaphore says that it holds one of the name's permits.
	Semaphore bool
	// Permit is which one, from 0.
	Permit int
}

// Inspect returns who holds a lock, or [ErrNotHeld] if no majority shows a
// holder, or [ErrNoQuorum]. Of several readers it returns the oldest, and for a
// semaphore the holder of the lowest permit. The answer can be out of date by
// the time it is read: it informs people, and only a [Lease] grants anything.
func (c *Client) Inspect(ctx context.Context, name string) (Holder, error) {
	holders, err := c.inspect(ctx, name, driver.InspectorIn(ctx))
	if err != nil {
		return Holder{}, err
	}
	return holders[0], nil
}

// Holders is [Client.Inspect] for all who hold a name: its holder or its
// readers, oldest first, and then those who hold its permits.
func (c *Client) Holders(ctx context.Context, name string) ([]Holder, error) {
	return c.inspect(ctx, name, driver.Scoped(protocol.LockAndPermits))
}

func (c *Client) inspect(ctx context.Context, name string, start driver.Inspector) ([]Holder, error) {
	if err := protocol.CheckName(name); err != nil {
		return nil, err
	}
	in, err := driver.Run(ctx, c.driver, func(core *protocol.Client, caller protocol.Caller) *protocol.Inspect {
		return start(core, name, caller)
	})
	if err != nil {
		return nil, public(err)
	}
	holders := make([]Holder, len(in.Holders))
	for i, h := range in.Holders {
		holders[i] = Holder(h.Description)
	}
	return holders, nil
}
