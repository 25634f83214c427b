package redlock

import (
	"context"
	"fmt"

	"github.com/redfence/redfence/internal/wire"
)

// Detach ends the lease here and leaves the name taken, for [Client.Adopt] in
// this process or another. Nothing renews it meanwhile, so it has to be adopted
// before the time that Until returned last; Extend first if that is too soon.
//
// The lease's context ends, and a later Release or Close does nothing to the
// name. The handle is one word of letters, digits, - and _, and holds no
// password. Detach fails with [ErrLost] if the lease has ended.
func (l *Lease) Detach() (handle string, err error) {
	l.client.driver.Enter()
	h, err := l.grant.Detach()
	held := l.grant.Held()
	l.client.driver.Leave()
	if err != nil {
		return "", err
	}
	l.client.reports.released(l.grant, held, nil)
	return h.String(), nil
}

// Adopt takes over the lease that [Lease.Detach] made a handle of. Nobody gets
// the name in between, not even a waiter, and the new lease has a higher token.
// It has the same names and kind, and by default the same TTL and owner label.
//
// A handle works once, and only while the detached lease is valid by this
// machine's wall clock. Otherwise Adopt returns [ErrLost], even if the name is
// free. A damaged handle, or one from a client with another prefix, is [ErrConfig].
//
// Adopt waits through outages until that validity, ctx or [WithMaxWait] ends.
// After any error but ErrLost the handle can be used again.
func (c *Client) Adopt(ctx context.Context, handle string, opts ...LockOption) (*Lease, error) {
	giver, err := wire.ParseHandle(handle)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	if giver.Prefix != c.config.Prefix {
		return nil, configError("the handle is for the key prefix %q, and this client has %q", giver.Prefix, c.config.Prefix)
	}
	kind := LockOption{func(r *request) {
		r.Shared, r.Permits, r.semaphore = wire.IsReader(giver.Value.Attempt), giver.Permits, giver.Permits > 0
	}}
	l, err := c.newLease(giver.Names, append(append([]LockOption{WithTTL(giver.TTL), WithOwner(giver.Value.Owner)}, opts...), kind))
	if err != nil {
		return nil, err
	}
	if err := l.acquire(ctx, &giver); err != nil {
		return nil, err
	}
	return l, nil
}
