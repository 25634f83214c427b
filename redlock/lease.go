package redlock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
)

// A Lease is one grant of a lock. It is safe for concurrent use.
type Lease struct {
	client  *Client
	request request
	grant   *protocol.Lease
	ctx     leaseContext
	counted bool // among the client's calls of Do
}

// Token returns the fencing token, which is above that of every earlier holder.
// A reader's is only sure to be above every earlier writer's.
func (l *Lease) Token() fencing.Token { return fencing.Token(l.grant.Token) }

// Names returns the locked names, sorted and without repeats. For a semaphore
// that is the name of the one permit, which suits as a resource to fence.
func (l *Lease) Names() []string { return slices.Clone(l.grant.Names) }

// Permit returns which of a semaphore's permits the lease has, from 0.
// For a plain lock it is 0.
func (l *Lease) Permit() int { return l.grant.Permit }

// Shared reports whether the lease is a reader's: see [WithShared].
func (l *Lease) Shared() bool { return l.request.Shared }

// TTL returns the TTL that the lease was acquired with, and is renewed by.
func (l *Lease) TTL() time.Duration { return l.request.TTL }

// Until returns when the lease stops being valid, unless it is extended. That is
// never after its max hold. Once it has been released, or found lost, it is the
// time of that event.
func (l *Lease) Until() time.Time {
	l.client.driver.Enter()
	defer l.client.driver.Leave()
	return l.grant.Until()
}

// Context returns a context that ends at Release, or with a cause that matches
// [ErrLost] no later than Until. A local timer ends it, whatever the masters
// do. It has the values of the context given to Acquire, and does not end with it.
// Detach ends it too, and so does [Client.Shutdown], with the cause [ErrClosed].
//
// Its Err and Done read the clock, so they are right at once after the process
// was paused. A context derived from it learns of that only when the timer fires.
func (l *Lease) Context() context.Context { return &l.ctx }

// Err returns nil while the lease is valid, and afterwards an error that matches
// [ErrLost] and says why it ended, even if that was its release. It reads the
// clock, so it is right at once after the process was paused.
func (l *Lease) Err() error {
	l.client.driver.Enter()
	defer l.client.driver.Leave()
	return l.grant.Check()
}

// Extend makes the lease valid for ttl from now, less drift, and never shortens
// it. [ErrLost] means that the lease is over. After [ErrNoQuorum] or ctx's
// error it is still valid until its old Until, and Extend may be tried again.
func (l *Lease) Extend(ctx context.Context, ttl time.Duration) error {
	err := ctx.Err()
	if err == nil {
		_, err = driver.RunForLease(ctx, l.client.driver, l.ctx.over(), func(caller protocol.Caller) protocol.Operation {
			return l.grant.Extend(ttl, caller)
		})
	}
	if errors.Is(err, ErrClosed) && l.Err() == nil {
		return l.Extend(ctx, ttl) // a Shutdown began meanwhile
	}
	if gaveUp, ok := errors.AsType[*driver.GaveUpError](err); ok {
		err = gaveUp.Context // not ErrNoQuorum as well
	}
	if err == nil || errors.Is(err, ErrConfig) {
		return err
	}
	return cmp.Or(l.Err(), public(err))
}

// Release ends the lease's context and frees the lock. It returns [ErrLost] if
// the lease had been lost, and never touches another holder's keys. It works
// with a ctx that has already ended, and is harmless twice.
//
// It returns once a majority has freed the lock. After [ErrNoQuorum], or if ctx
// ends meanwhile, the release goes on in the background for up to one TTL.
// [WithMinHold] can keep the name taken after Release has returned.
func (l *Lease) Release(ctx context.Context) error {
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	r, err := driver.RunForLease(ctx, l.client.driver, nil, l.grant.Release)
	if r.First {
		l.client.reports.released(l.grant, r.Held, r.Loss)
	}
	return cmp.Or(r.Loss, public(err))
}
