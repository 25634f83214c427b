// Package transport gets requests to one master: it sends them in batches,
// keeps the time, and tracks the master's health. It knows nothing of majorities.
package transport

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/transport/outbox"
	"github.com/redfence/redfence/internal/wire"
)

var errClosed = errors.New("the client is closed")

// Config describes a master's place in its group.
type Config struct {
	Index, Size      int
	Prefix           string
	Timeout          time.Duration
	TrustPersistence bool
	Receiver         Receiver
}

// A Receiver hears from masters. It must not block, and may call [Master.Send].
type Receiver interface {
	// Hear takes one finished round trip.
	Hear(wire.Call)
	// Answer takes the answers to requests that were not sent.
	Answer(master int, answers []wire.Answer)
	// Wake says that key is free on a master, and ticket is first in its queue.
	Wake(master int, ticket, key string)
	// Subscribed says that wake-ups sent before now may have been missed.
	Subscribed(master int)
	// Unsubscribed says that none will come until the next Subscribed.
	Unsubscribed(master int)
}

// A Master carries requests to one server.
type Master struct {
	config  Config
	client  redis.UniversalClient
	head    wire.Head
	ctx     context.Context // ends at Stop
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	outbox  *outbox.Outbox
	lanes   lanes
	health  health
	drained chan struct{} // closed when nothing is left to send; nil unless Drain waits
}

// New returns a master that uses client, and neither changes nor closes it.
// It sends nothing until it is asked to.
func New(client redis.UniversalClient, config Config) *Master {
	if c, ok := client.(*redis.Client); ok && c.Options().ReadTimeout != config.Timeout {
		client = c.WithTimeout(config.Timeout) // shares the pool, so it is never closed
	}
	offeredID := ""
	if config.TrustPersistence {
		offeredID = rand.Text()
	}
	m := &Master{
		config: config,
		client: client,
		head:   wire.NewHead(config.Prefix, config.Size, offeredID),
		outbox: outbox.New(config.Index, config.Timeout),
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.lanes.wake = make(chan struct{}, maxLanes)
	return m
}

// Send queues requests together and never blocks. Each gets exactly one answer:
// in the result if the master is failing, and otherwise through the receiver,
// within about two timeouts.
func (m *Master) Send(now time.Time, stance wire.Stance, requests []*wire.Request) (refused []wire.Answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.outbox.Stance = stance
	for _, r := range requests {
		refused = m.outbox.Push(now, r, refused)
	}
	m.schedule()
	return refused
}

// Drain waits until every request has been answered and no release is left
// to send again, or until ctx ends. It serves one caller at a time.
func (m *Master) Drain(ctx context.Context) {
	drained := make(chan struct{})
	m.mu.Lock()
	m.drained = drained
	m.noteDrained()
	m.mu.Unlock()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}

func (m *Master) noteDrained() {
	if m.drained != nil && m.outbox.Drained() && m.lanes.delivering == 0 {
		close(m.drained)
		m.drained = nil
	}
}

// Stop fails what is queued or in flight, and sends nothing more.
func (m *Master) Stop() {
	m.mu.Lock()
	m.cancel()
	answers := m.outbox.Failed(time.Now(), &wire.Batch{}, errClosed)
	for _, f := range m.health.unanswered {
		answers = append(answers, m.outbox.Failed(time.Now(), &f.Batch, errClosed)...)
	}
	m.health.unanswered = nil
	for _, t := range []*time.Timer{m.lanes.pacer, m.health.prober, m.health.watchdog} {
		if t != nil {
			t.Stop()
		}
	}
	m.mu.Unlock()
	m.config.Receiver.Answer(m.config.Index, answers)
}

// Wait joins the master's goroutines after [Master.Stop]. One that is reading
// ends only when its connection is closed or times out.
func (m *Master) Wait() { m.workers.Wait() }
