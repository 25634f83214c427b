// Package master talks to one Redis master: it holds the Lua, sends operations
// in batches, and tracks the master's health. It knows nothing of majorities.
package master

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxQueue bounds the operations that wait for one master.
const maxQueue = 1 << 18

// Config describes a master's place in its group.
type Config struct {
	Index, Size      int
	Prefix           string
	Timeout          time.Duration
	TrustPersistence bool
	// OnCall hears of each finished call before the call's replies are
	// delivered. It must not block.
	OnCall func(Call)
}

// A Call is one finished round trip. It has a State or an Err.
type Call struct {
	Index int
	Ops   int
	Took  time.Duration
	State *State
	Err   error
}

// A Master is the ordered queue of operations for one server.
type Master struct {
	config     Config
	client     redis.UniversalClient
	scriptHead []any
	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	workers    sync.WaitGroup

	mu      sync.Mutex
	queue   []*Op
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
		config:     config,
		client:     client,
		scriptHead: []any{"evalsha", scriptHash, 1, StateKey(config.Prefix), config.Prefix, config.Size, offeredID},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.lanes.wake = make(chan struct{}, maxLanes)
	return m
}

// Send queues ops together and never blocks. Each one's sink gets exactly one
// reply: before Send returns if the master is failing, and otherwise within
// about two timeouts.
func (m *Master) Send(ops ...*Op) {
	var refused []answer
	m.mu.Lock()
	for _, op := range ops {
		switch {
		case m.ctx.Err() != nil:
			refused = append(refused, answer{op, failure(errClosed)})
		case m.health.err != nil:
			refused = append(refused, answer{op, m.turnAway(op, m.health.err)})
		case len(m.queue) >= maxQueue:
			refused = append(refused, answer{op, m.turnAway(op, errBacklog)})
		default:
			m.queue = append(m.queue, op)
		}
	}
	m.schedule()
	m.mu.Unlock()
	m.deliver(refused)
}

// Drain waits until every operation has been answered and no release is left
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
	if m.drained != nil && len(m.queue) == 0 && m.lanes.ops == 0 && len(m.health.releases) == 0 {
		close(m.drained)
		m.drained = nil
	}
}

// Stop fails what is queued or in flight, and sends nothing more.
func (m *Master) Stop() {
	m.mu.Lock()
	m.cancel()
	queue := m.queue
	m.queue = nil
	var reports []func()
	for len(m.health.unanswered) > 0 {
		reports = append(reports, m.giveUp(m.health.unanswered[0], errClosed))
	}
	for _, t := range []*time.Timer{m.lanes.pacer, m.health.prober, m.health.watchdog} {
		if t != nil {
			t.Stop()
		}
	}
	m.mu.Unlock()
	for _, report := range reports {
		report()
	}
	for _, op := range queue {
		op.answer(m.config.Index, failure(errClosed))
	}
}

// Wait joins the master's goroutines after [Master.Stop]. One that is reading
// ends only when its connection is closed or times out.
func (m *Master) Wait() { m.workers.Wait() }
