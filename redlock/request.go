package redlock

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/master"
)

const (
	defaultTTL = 10 * time.Second

	maxTextLen = 1024
	maxNames   = 1000
)

// A LockOption configures one lease.
type LockOption struct{ apply func(*request) }

// A request is what one call asks for.
type request struct {
	names         []string // sorted, without repeats
	ttl           time.Duration
	owner         string
	maxHold       time.Duration // zero for none
	retryInterval time.Duration
	permits       int
	semaphore     bool
	autoRenew     bool
	reentry       bool

	// nextTicket joins the queue in the same call as an attempt, which spares
	// the client's next waiter a try of its own.
	nextTicket string
}

// WithTTL sets how long the lock outlives a holder that stops renewing it.
// The default is 10 s, or the max TTL if that is less. It does not limit the wait.
func WithTTL(d time.Duration) LockOption { return LockOption{func(r *request) { r.ttl = d }} }

// WithAutoRenew renews the lease after each third of its TTL, until it is
// released or lost. [Client.Do] always does.
func WithAutoRenew() LockOption { return LockOption{func(r *request) { r.autoRenew = true }} }

// WithOwner sets the label that tells people who holds the lock. The default
// is the host and process id. Ownership never rests on it.
func WithOwner(label string) LockOption { return LockOption{func(r *request) { r.owner = label }} }

// WithMaxHold ends the lease d after its grant, with [ErrLost], and stops its
// renewal, so that a stuck holder cannot keep the lock for ever. The keys stay
// until Release, or until the validity runs out. Zero means no limit.
func WithMaxHold(d time.Duration) LockOption { return LockOption{func(r *request) { r.maxHold = d }} }

// WithRetryInterval sets the longest pause between a waiter's tries; the
// default is 250 ms. A release wakes the next waiter at once, so this matters
// for outages and for holders that use another library. A waiter in the queue
// never pauses longer than the default, or it would lose its place.
func WithRetryInterval(d time.Duration) LockOption {
	return LockOption{func(r *request) { r.retryInterval = d }}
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
	return LockOption{func(r *request) { r.permits, r.semaphore = k, true }}
}

func (c *Client) newRequest(names []string, opts []LockOption) (*request, error) {
	r := &request{ttl: min(defaultTTL, c.config.maxTTL), owner: c.owner, retryInterval: queuePoll}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(r)
		}
	}
	if len(names) == 0 || len(names) > maxNames {
		return nil, configError("the set has %d names; it needs 1 to %d", len(names), maxNames)
	}
	for _, name := range names {
		if err := checkName(name); err != nil {
			return nil, err
		}
	}
	r.names = slices.Clone(names)
	slices.Sort(r.names)
	r.names = slices.Compact(r.names)

	switch {
	case len(r.owner) > maxTextLen:
		return nil, configError("the owner label has %d bytes; the limit is %d", len(r.owner), maxTextLen)
	case r.maxHold < 0:
		return nil, configError("the max hold is %v; it must not be negative", r.maxHold)
	case r.retryInterval <= 0:
		return nil, configError("the retry interval is %v; it must be positive", r.retryInterval)
	case r.semaphore && (r.permits < 1 || r.permits > maxNames):
		return nil, configError("the semaphore has %d permits; it needs 1 to %d", r.permits, maxNames)
	case r.semaphore && len(r.names) > 1:
		return nil, configError("permits are for one name, not for a set of %d", len(r.names))
	case r.semaphore:
		if err := checkName(permitName(r.names[0], r.permits-1)); err != nil {
			return nil, err
		}
	}
	var err error
	r.ttl, err = c.config.checkTTL(r.ttl)
	return r, err
}

func checkName(name string) error {
	switch {
	case name == "":
		return configError("the lock name is empty")
	case len(name) > maxTextLen:
		return configError("a lock name has %d bytes; the limit is %d", len(name), maxTextLen)
	case strings.HasPrefix(name, master.Reserved):
		return configError("the lock name %q starts with %q, which is reserved", name, master.Reserved)
	}
	return nil
}

// locks returns the names of all the locks that the request may take.
func (r *request) locks() []string {
	if !r.semaphore {
		return r.names
	}
	names := make([]string, r.permits)
	for i := range names {
		names[i] = permitName(r.names[0], i)
	}
	return names
}

func permitName(name string, permit int) string { return name + ":permit:" + strconv.Itoa(permit) }
