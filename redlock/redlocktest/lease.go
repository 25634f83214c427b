package redlocktest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// NewLease returns a lease on name with the given token, for a test of code that
// takes one. It starts no server and opens no socket, so it also works inside
// testing/synctest. It fails the test if it cannot.
//
// The lease is a real one, from a master in memory that no other lease shares.
// It expires, renews, extends and releases as its options say, with a max TTL
// of a year. When lose returns, the lease has ended: with [redlock.ErrLost], as
// after redfence break, unless it had ended before.
func NewLease(tb TB, name string, token fencing.Token, opts ...redlock.LockOption) (lease *redlock.Lease, lose func()) {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal("redlocktest: " + err.Error())
		}
	}
	if token < 1 || token >= wire.MaxToken {
		must(fmt.Errorf("a token is from 1 to %d, not %d", int64(wire.MaxToken-1), token))
	}
	m, err := newMemory()
	must(err)
	client, err := redlock.New([]redis.UniversalClient{m.client}, redlock.WithMaxTTL(365*24*time.Hour), redlock.WithNodeTimeout(patience))
	must(err)
	tb.Cleanup(func() {
		if err := errors.Join(client.Close(), m.client.Close()); err != nil {
			tb.Error(err)
		}
	})

	// The first lock starts the group, which takes its tokens from the clock.
	ctx := context.Background()
	first, err := client.TryAcquire(ctx, name)
	must(err)
	must(first.Release(ctx))
	m.setNextToken(name, token)
	lease, err = client.TryAcquire(ctx, name, opts...)
	must(err)

	return lease, func() {
		for lease.Err() == nil { // a renewal may put a key back in between
			m.dropLocks()
			_ = lease.Extend(ctx, lease.TTL()) // finds the loss
		}
	}
}
