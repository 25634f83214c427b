package chaos

import (
	"context"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
)

// A Lock is an implementation that the suite can test.
type Lock struct {
	// Name is its value for --lock.
	Name string
	// Open is called once in each client process.
	Open func(Settings) (Client, error)
}

// Settings are what one client is opened with.
type Settings struct {
	Masters []string      // host:port of each Redis master
	MaxTTL  time.Duration // no request asks for more
	// Clock is the client's clock, which may drift. The lock times its leases
	// by it, and has to allow for a rate that is off by 1%.
	Clock clock.Clock
}

// A Client takes locks. Several goroutines use it at once.
type Client interface {
	// Acquire waits for a lease until ctx ends.
	Acquire(ctx context.Context, request Request) (Lease, error)
	// Close is called after every lease has been released.
	Close() error
}

// A SharedClient also has read/write locks. The read-write workload gives any
// other client exclusive leases for its readers.
type SharedClient interface {
	Client
	// AcquireShared waits for a lease that excludes only those of Acquire.
	AcquireShared(ctx context.Context, request Request) (Lease, error)
}

// A Request asks for all of some names, under one token.
type Request struct {
	Names []string // in no order
	TTL   time.Duration
	// Permits, if not 0, makes the one name a semaphore with that many permits.
	Permits int
}

// A Lease is one grant. It lasts until Until, unless Extend or Release ends
// it: the suite counts on that when it kills the holder.
type Lease interface {
	Token() fencing.Token
	// Permit says which of a semaphore's permits the lease has, from 0.
	Permit() int
	// Until returns the end of the validity, on the clock of the [Settings].
	// If Extend gives the lease up, Until is no later than that moment.
	Until() time.Time
	Extend(ctx context.Context, ttl time.Duration) error
	Release(ctx context.Context) error
}
