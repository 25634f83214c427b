package transport

import (
	"context"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// health times batches out, and probes a failing master until it answers.
type health struct {
	unanswered []*flight // sent and not yet timed out, oldest first
	watchdog   *time.Timer

	prober   *time.Timer
	probing  bool // a probe is planned or in flight
	probeDue bool
}

// Err returns why the master is being skipped, or nil.
func (m *Master) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.outbox.Err()
}

// watch has f time out even if its call never returns, since a caller's client
// may ignore deadlines. The caller holds m.mu.
func (m *Master) watch(f *flight) {
	h := &m.health
	if h.unanswered = append(h.unanswered, f); h.watchdog == nil {
		h.watchdog = time.AfterFunc(m.config.Timeout, m.timeOut)
	}
}

// timeOut fails the oldest batch if its time is up, and plans the next look.
func (m *Master) timeOut() {
	m.mu.Lock()
	h := &m.health
	var call wire.Call
	late := len(h.unanswered) > 0 && time.Since(h.unanswered[0].sent) >= m.config.Timeout
	if late {
		f := h.unanswered[0]
		defer f.cancel() // ends what waits on the call's context, such as a credentials provider
		f.cancel = nil
		call, _ = m.settle(f, wire.Call{Err: Explain(context.DeadlineExceeded, m.config.Timeout)})
	}
	if len(h.unanswered) == 0 {
		h.watchdog = nil
	} else {
		h.watchdog.Reset(m.config.Timeout - time.Since(h.unanswered[0].sent))
	}
	m.mu.Unlock()
	if late {
		m.config.Receiver.Hear(call)
	}
}

// settle gives a batch its result, and returns that for the receiver. It reports
// false if the batch has had one. The caller holds m.mu.
func (m *Master) settle(f *flight, call wire.Call) (wire.Call, bool) {
	h, now := &m.health, time.Now()
	i := slices.Index(h.unanswered, f)
	if i < 0 {
		return call, false
	}
	h.unanswered = slices.Delete(h.unanswered, i, i+1)
	call.Master, call.Requests, call.Took = m.config.Index, len(f.Requests), now.Sub(f.sent)
	if f.probe {
		h.probing = false
	}
	if call.Err == nil {
		m.lanes.lastTook = max(call.Took, 1)
		m.outbox.Answered(now, &f.Batch, call.Answers)
		return call, true
	}
	call.Answers = m.outbox.Failed(now, &f.Batch, call.Err)
	if !h.probing {
		h.probing = true
		h.prober = time.AfterFunc(m.outbox.NextProbe(), func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			h.probeDue = true
			m.wakeLane()
		})
	}
	return call, true
}
