package master

import (
	"context"
	"slices"
	"time"
)

// The first probe after a failure leaves at once, since one broken connection
// says little about the server. Later ones back off.
const (
	firstProbeDelay = 10 * time.Millisecond
	maxProbeDelay   = 250 * time.Millisecond
)

// health tracks a failing master, which is skipped until a probe succeeds.
type health struct {
	err error // nil while the master answers

	// releases wait for the master's return. A request that timed out on a
	// frozen server still runs when it thaws, and must then be undone.
	releases []*Op

	unanswered []*batch // in flight and not yet timed out, oldest first
	watchdog   *time.Timer

	prober   *time.Timer
	delay    time.Duration
	probing  bool // a probe is planned or in flight
	probeDue bool
}

// Err returns why the master is being skipped, or nil.
func (m *Master) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.health.err
}

// turnAway answers op without the master, and keeps it if it has to be sent
// again. The caller holds m.mu.
func (m *Master) turnAway(op *Op, err error) Reply {
	if op.frees() {
		if m.nothingToFree(op) && m.health.err != nil {
			return Reply{Status: Refused}
		}
		if len(m.health.releases) < maxQueue {
			again := *op
			again.sink = nil
			m.health.releases = append(m.health.releases, &again)
		}
	}
	return failure(err)
}

// watch has b time out even if its call never returns, since a caller's client
// may ignore deadlines. The caller holds m.mu.
func (m *Master) watch(b *batch) {
	h := &m.health
	if h.unanswered = append(h.unanswered, b); h.watchdog == nil {
		h.watchdog = time.AfterFunc(m.config.Timeout, m.timeOut)
	}
}

// timeOut fails the oldest batch if its time is up, and plans the next look.
func (m *Master) timeOut() {
	m.mu.Lock()
	h := &m.health
	report := func() {}
	if len(h.unanswered) > 0 && time.Since(h.unanswered[0].sent) >= m.config.Timeout {
		report = m.giveUp(h.unanswered[0], Explain(context.DeadlineExceeded, m.config.Timeout))
	}
	if len(h.unanswered) == 0 {
		h.watchdog = nil
	} else {
		h.watchdog.Reset(m.config.Timeout - time.Since(h.unanswered[0].sent))
	}
	m.mu.Unlock()
	report()
}

// claim reports whether b still lacks an answer, which the caller then owes it.
func (h *health) claim(b *batch) bool {
	i := slices.Index(h.unanswered, b)
	if i >= 0 {
		h.unanswered = slices.Delete(h.unanswered, i, i+1)
	}
	return i >= 0
}

func (m *Master) fail(b *batch, err error) {
	m.mu.Lock()
	report := m.giveUp(b, err)
	m.mu.Unlock()
	report()
}

// giveUp fails a batch that got no reply, and all that waited behind it. The
// caller holds m.mu, and calls report once it has let go.
func (m *Master) giveUp(b *batch, err error) (report func()) {
	h := &m.health
	if !h.claim(b) {
		return func() {}
	}
	closed := m.ctx.Err() != nil
	if closed {
		err = errClosed
	}
	h.err = err
	answers := make([]answer, 0, len(b.ops)+len(m.queue))
	for _, op := range slices.Concat(b.ops, m.queue) {
		answers = append(answers, answer{op, m.turnAway(op, err)})
	}
	m.queue = nil
	h.dropExpired()
	if !closed && (b.probe || !h.probing) {
		m.planProbe()
	}
	call := Call{Index: m.config.Index, Ops: len(b.ops), Took: time.Since(b.sent), Err: err}
	return func() {
		if !closed {
			m.config.OnCall(call)
		}
		m.deliver(answers)
	}
}

func (m *Master) planProbe() {
	h := &m.health
	h.probing = true
	h.prober = time.AfterFunc(h.delay, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		h.probeDue = true
		m.wakeLane()
	})
	h.delay = min(max(2*h.delay, firstProbeDelay), maxProbeDelay)
}

// succeed notes that the master answered a batch, unless that has timed out.
func (m *Master) succeed(b *batch, took time.Duration) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &m.health
	if !h.claim(b) {
		return false
	}
	m.lanes.lastTook = max(took, 1)
	h.err = nil
	if b.probe {
		h.probing = false
	} else {
		h.delay = 0 // a master that bears probes but no work is not hammered
	}
	if len(h.releases) > 0 && m.ctx.Err() == nil {
		h.dropExpired()
		m.queue, h.releases = append(m.queue, h.releases...), nil
	}
	return true
}

// dropExpired forgets the releases whose keys have expired by themselves.
func (h *health) dropExpired() {
	now := time.Now()
	h.releases = slices.DeleteFunc(h.releases, func(op *Op) bool { return now.Sub(op.made) > op.retry })
}
