// Package driver runs a protocol.Client on real masters, for package redlock and
// for the command. It owns the goroutines, the timers and the one lock, and
// decides nothing. Each event runs on the goroutine that brings it.
package driver

import (
	crand "crypto/rand"
	"crypto/tls"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/transport"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
)

// Config is the core's, and what it takes to reach the masters.
type Config struct {
	protocol.Config
	NodeTimeout      time.Duration
	TrustPersistence bool
	TLS              *tls.Config
	Clock            clock.Clock // nil for the system's

	// These run under the lock, so they must not block. They may be nil.
	OnNote    func(protocol.Note)
	OnAbandon func(*protocol.Lease)
}

// A Driver is one client at work. It is safe for concurrent use.
type Driver struct {
	config  Config
	masters []*transport.Master
	owned   []redis.UniversalClient // opened by us, so closed by us
	calls   sync.WaitGroup
	closing chan struct{} // closed when no more calls are taken
	alarm   alarm

	closeOnce func() error

	// Callers queue at a gate, so that replies and timers wait for few of them.
	// Those who hold a lease have their own, and never stand behind those who want one.
	callers, holders sync.Mutex

	mu       sync.Mutex
	core     *protocol.Client
	refusing bool
	awaited  []condition
	sends    []protocol.Send
	requests []*wire.Request
}

// Open returns a driver that connects to endpoints by itself.
func Open(endpoints []endpoint.Endpoint, config Config) *Driver {
	clients := make([]redis.UniversalClient, len(endpoints))
	for i, e := range endpoints {
		clients[i] = e.NewClient(endpoint.Config{Timeout: config.NodeTimeout, TLS: config.TLS})
	}
	config.Addrs = endpoint.Names(endpoints)
	d := New(clients, config)
	d.owned = clients
	return d
}

// New returns a driver on the caller's clients. It sends nothing until it is asked to.
func New(clients []redis.UniversalClient, config Config) *Driver {
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // never fails
	config.Random = rand.New(rand.NewChaCha8(seed))
	d := &Driver{config: config, core: protocol.NewClient(config.Config), closing: make(chan struct{})}
	size := len(clients)
	if config.Regrouper {
		size = 0
	}
	for i, client := range clients {
		d.masters = append(d.masters, transport.New(client, transport.Config{
			Index: i, Size: size, Prefix: config.Prefix, Timeout: config.NodeTimeout,
			TrustPersistence: config.TrustPersistence, Receiver: (*receiver)(d),
		}))
	}
	d.closeOnce = sync.OnceValue(d.close)
	d.startAlarm()
	return d
}

// read reads the clocks. One may be the user's, so the lock must not be held.
func (d *Driver) read() protocol.Now {
	now := clock.System{}.Now()
	if d.config.Clock == nil {
		return protocol.Now{Lease: now, Time: now.Time}
	}
	return protocol.Now{Lease: d.config.Clock.Now(), Time: now.Time}
}

// Enter gives a lease's holder the core for one event, which [Driver.Leave] ends.
func (d *Driver) Enter() *protocol.Client { return d.enterBy(&d.holders) }

func (d *Driver) enterBy(gate *sync.Mutex) *protocol.Client {
	now := d.read()
	gate.Lock()
	d.mu.Lock()
	gate.Unlock()
	return d.core.At(now)
}

// enter is Enter for the driver's own goroutines.
func (d *Driver) enter() *protocol.Client {
	now := d.read()
	d.mu.Lock()
	return d.core.At(now)
}

// Leave carries out what the core asks for, and lets go of it.
func (d *Driver) Leave() {
	defer d.mu.Unlock()
	out := &d.core.Out
	for len(out.Ended)+len(out.Sends) > 0 {
		for _, l := range out.Ended {
			l.Holder.End(l.Cause)
		}
		clear(out.Ended)
		out.Ended = out.Ended[:0]
		d.send()
	}
	for _, caller := range out.Finished {
		caller.Wake()
	}
	if d.config.OnAbandon != nil {
		for _, l := range out.Abandoned {
			d.config.OnAbandon(l)
		}
	}
	if d.config.OnNote != nil {
		for _, note := range out.Notes {
			d.config.OnNote(note)
		}
	}
	if out.Listen {
		for _, m := range d.masters {
			m.Listen(d.core.ID)
		}
	}
	out.Reset()
	d.alarm.plan(d.core.Due())
	d.checkConditions()
}

// send gives each master its requests together. A failing master answers at
// once, which can leave the core with more to send.
func (d *Driver) send() {
	d.sends, d.core.Out.Sends = d.core.Out.Sends, d.sends[:0]
	for i, m := range d.masters {
		d.requests = d.requests[:0]
		for _, s := range d.sends {
			if s.To.Has(i) {
				d.requests = append(d.requests, s.Request)
			}
		}
		if len(d.requests) > 0 {
			d.core.Answer(i, m.Send(d.core.Now().Time, d.core.Stance(), d.requests))
			clear(d.requests)
		}
	}
	clear(d.sends)
}

// A receiver is a driver, as its masters see it.
type receiver Driver

func (r *receiver) Hear(call wire.Call) {
	d := (*Driver)(r)
	d.enter().Hear(call)
	d.Leave()
}

func (r *receiver) Answer(master int, answers []wire.Answer) {
	d := (*Driver)(r)
	d.enter().Answer(master, answers)
	d.Leave()
}

func (r *receiver) Wake(master int, ticket, key string) {
	d := (*Driver)(r)
	d.enter().Wake(master, ticket, key)
	d.Leave()
}

func (r *receiver) Subscribed(master int) {
	d := (*Driver)(r)
	d.enter().Subscribed(master)
	d.Leave()
}

func (r *receiver) Unsubscribed(master int) {
	d := (*Driver)(r)
	d.enter().Unsubscribed(master)
	d.Leave()
}
