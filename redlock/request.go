package redlock

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

const (
	defaultTTL = 10 * time.Second

	maxTextLen = wire.MaxText
	maxNames   = wire.MaxNames
)

// A LockOption configures one lease.
type LockOption struct{ apply func(*request) }

// A request is what one call asks for.
type request struct {
	protocol.Request
	semaphore  bool
	reentry    bool
	maxWait    time.Duration
	hasMaxWait bool
}

// WithTTL sets how long the lock outlives a holder that stops renewing it.
// The default is 10 s, or the max TTL if that is less. It does not limit the wait.
func WithTTL(d time.Duration) LockOption { return LockOption{func(r *request) { r.TTL = d }} }

// WithAutoRenew renews the lease after each third of its TTL, until it is
// released or lost. [Client.Do] always does.
func WithAutoRenew() LockOption { return LockOption{func(r *request) { r.AutoRenew = true }} }

// WithOwner sets the label that tells people who holds the lock. The default
// is the host and process id. Ownership never rests on it.
func WithOwner(label string) LockOption { return LockOption{func(r *request) { r.Owner = label }} }

// WithMaxHold ends the lease d after its grant, with [ErrLost], and stops its
// renewal, so that a stuck holder cannot keep the lock for ever. The keys stay
// until Release, or until the validity runs out. Zero means no limit.
func WithMaxHold(d time.Duration) LockOption { return LockOption{func(r *request) { r.MaxHold = d }} }

// WithMaxWait bounds the wait for the lock, and not the work under it. After d
// the call fails with [ErrHeld] or [ErrNoQuorum]. Zero tries once, as [Client.TryAcquire] does.
func WithMaxWait(d time.Duration) LockOption {
	return LockOption{func(r *request) { r.maxWait, r.hasMaxWait = d, true }}
}

// WithMinHold keeps the name taken for d from its grant, however soon it is
// released or its process ends. Release and Do do not wait for that. With it,
// schedulers whose clocks differ by less than d run a tick once. It is at most
// the max TTL.
func WithMinHold(d time.Duration) LockOption { return LockOption{func(r *request) { r.MinHold = d }} }

// WithShared takes the lock for reading. Up to 16,384 readers hold a name
// together, or else one caller without this option. A reader's token is above
// every earlier writer's, and two readers' may be equal, so use a guard's shared
// read.
//
// On a group in format 1 the call fails with [ErrConfig]. So does asking to write
// with the context of a lease that reads the name, which would wait for itself.
func WithShared() LockOption { return LockOption{func(r *request) { r.Shared = true }} }

// WithRetryInterval sets the longest pause between a waiter's tries; the
// default is 250 ms. A release wakes the next waiter at once, so this matters
// for outages and for holders that use another library. The first few waiters in a
// queue never pause longer than the default. The others wait to be told.
func WithRetryInterval(d time.Duration) LockOption {
	return LockOption{func(r *request) { r.RetryInterval = d }}
}

// WithReentry lets [Client.Do] run under a lease on the same name and client
// that it finds in its context, and not wait for that lease to end. The outer
// lease keeps its own settings. Goroutines that share the context all enter at
// once, which is why this is not the default.
func WithReentry() LockOption { return LockOption{func(r *request) { r.reentry = true }} }

// WithPermits makes the name a semaphore that up to k callers hold at once.
// Each permit is a lock of its own, named NAME:permit:I, and tokens are ordered
// for each permit: see [Lease.Permit]. Every caller must give the same k.
func WithPermits(k int) LockOption {
	return LockOption{func(r *request) { r.Permits, r.semaphore = k, true }}
}

// newLease returns a lease that has not been asked for yet.
func (c *Client) newLease(names []string, opts []LockOption) (*Lease, error) {
	l := &Lease{client: c}
	r := &l.request
	r.TTL, r.Owner, r.RetryInterval = min(defaultTTL, c.config.MaxTTL), c.owner, protocol.QueuePoll
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(r)
		}
	}
	if len(names) == 0 || len(names) > maxNames {
		return nil, configError("the set has %d names; it needs 1 to %d", len(names), maxNames)
	}
	for _, name := range names {
		if err := protocol.CheckName(name); err != nil {
			return nil, err
		}
	}
	r.Names = slices.Clone(names)
	slices.Sort(r.Names)
	r.Names = slices.Compact(r.Names)

	switch {
	case len(r.Owner) > maxTextLen:
		return nil, configError("the owner label has %d bytes; the limit is %d", len(r.Owner), maxTextLen)
	case r.MaxHold < 0:
		return nil, configError("the max hold is %v; it must not be negative", r.MaxHold)
	case r.maxWait < 0:
		return nil, configError("the max wait is %v; it must not be negative", r.maxWait)
	case r.MinHold < 0 || r.MinHold > c.config.MaxTTL:
		return nil, configError("the min hold is %v; it must be from 0 to the max TTL of %v (WithMaxTTL, --max-ttl)", r.MinHold, c.config.MaxTTL)
	case r.semaphore && r.Shared:
		return nil, configError("a semaphore's permits cannot be shared")
	case r.RetryInterval <= 0:
		return nil, configError("the retry interval is %v; it must be positive", r.RetryInterval)
	case r.semaphore && (r.Permits < 1 || r.Permits > maxNames):
		return nil, configError("the semaphore has %d permits; it needs 1 to %d", r.Permits, maxNames)
	case r.semaphore && len(r.Names) > 1:
		return nil, configError("permits are for one name, not for a set of %d", len(r.Names))
	case r.semaphore:
		if err := protocol.CheckName(wire.Permit(r.Names[0], r.Permits-1)); err != nil {
			return nil, err
		}
	}
	var err error
	r.TTL, err = c.config.CheckTTL(r.TTL)
	return l, err
}
