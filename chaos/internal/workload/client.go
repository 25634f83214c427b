package workload

import (
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// A Lock is the lock under test.
type Lock struct {
	Acquire func(ctx context.Context, names []string, ttl time.Duration, permits int) (Lease, error)
	// Share waits for a reader's lease. Without it readers exclude one another.
	Share func(ctx context.Context, names []string, ttl time.Duration) (Lease, error)
	// Lead waits for one term of the lock's own election, and runs term, which
	// may ask whether it still leads. Without it a leader extends its lease.
	Lead func(ctx context.Context, name string, ttl time.Duration, term func(token fencing.Token, leading func() bool)) error
}

// A Lease is described in package chaos.
type Lease interface {
	Token() fencing.Token
	Permit() int
	Until() time.Time
	Extend(ctx context.Context, ttl time.Duration) error
	Release(ctx context.Context) error
}

type client struct {
	Config
	lock      Lock
	lockClock *clock.Skewed
	clock     history.Clock
	store     *Store
	ids       atomic.Int64

	sending sync.Mutex
	events  *json.Encoder

	mu       sync.Mutex
	order    Order
	replaced chan struct{} // closed when order is
}

// Run works until orders ends. The lock's leases are timed by lockClock.
func Run(ctx context.Context, config Config, lock Lock, lockClock *clock.Skewed, orders *json.Decoder, events io.Writer) error {
	c := &client{
		Config:    config,
		lock:      lock,
		lockClock: lockClock,
		clock:     history.NewClock(config.Origin),
		store:     OpenStore(config.Store, config.Guard),
		events:    json.NewEncoder(events),
		replaced:  make(chan struct{}),
	}
	ctx, stop := context.WithCancel(ctx)
	var lanes sync.WaitGroup
	for i, name := range append([]string{history.Probe}, config.Workloads...) {
		for twin := range c.lanes(name) {
			l := &lane{client: c, workload: name, twin: twin, Rand: rand.New(rand.NewPCG(config.Seed, uint64(twin<<16|config.Client<<8|i)))}
			lanes.Go(func() { l.run(ctx) })
		}
	}
	for order := (Order{}); orders.Decode(&order) == nil; order = (Order{}) {
		if order.Echo {
			c.send(Event{Echo: true})
		} else {
			c.obey(order)
		}
	}
	c.obey(Order{})
	stop()
	lanes.Wait()
	return c.store.Close()
}

// send returns once the event is in the pipe, where it outlives this process.
func (c *client) send(e Event) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.events.Encode(e) // it fails only if the runner is gone, and then the orders end
}

func (c *client) obey(order Order) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.replaced)
	c.order, c.replaced = order, make(chan struct{})
}

// trap waits while the runner wants a holder of this workload.
func (c *client) trap(workload string, ttl time.Duration) {
	c.mu.Lock()
	order, replaced := c.order, c.replaced
	c.mu.Unlock()
	if order.Workload == workload {
		c.send(Event{Caught: &Caught{Trap: order.Trap, TTL: time.Duration(float64(ttl) / c.Rate)}})
		<-replaced
	}
}
