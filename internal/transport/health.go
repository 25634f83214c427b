package transport

import (
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// A batch that has timed out is sent again, in case only its connection was
// dead. It then has this share of the timeout, or a dead master would cost two.
const secondChance = 4

// health times batches out, and probes a failing master until it answers.
type health struct {
	unanswered []*flight // sent and not yet timed out, the first due first
	watchdog   *time.Timer

	prober   *time.Timer
	probing  bool // a probe is planned or in flight
	probeDue bool

	redial, hurry bool   // for the next flight
	resubscribe   func() // ends the subscription's connection; may be nil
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
	patience := m.config.Timeout
	if h.hurry {
		patience /= secondChance
	}
	f.due, f.redial = f.sent.Add(patience), h.redial
	i := len(h.unanswered)
	for i > 0 && f.due.Before(h.unanswered[i-1].due) {
		i--
	}
	h.unanswered = slices.Insert(h.unanswered, i, f)
	if h.watchdog == nil {
		h.watchdog = time.AfterFunc(patience, m.timeOut)
	} else if h.hurry && i == 0 {
		h.watchdog.Reset(patience)
	}
	h.redial, h.hurry = false, false
}

// timeOut fails the first batch if its time is up, and plans the next look.
func (m *Master) timeOut() {
	m.mu.Lock()
	h := &m.health
	var call wire.Call
	var settled bool
	if len(h.unanswered) > 0 && time.Until(h.unanswered[0].due) <= 0 {
		f := h.unanswered[0]
		defer f.cancel() // ends what waits on the call's context, such as a credentials provider
		f.cancel = nil
		call, settled = m.settle(f, wire.Call{Err: &silenceError{m.config.Timeout}})
	}
	if len(h.unanswered) == 0 {
		h.watchdog = nil
	} else {
		h.watchdog.Reset(time.Until(h.unanswered[0].due))
	}
	m.mu.Unlock()
	if settled {
		m.config.Receiver.Hear(call)
	}
}

// settle gives a batch its result, and returns that for the receiver. It reports
// false if the batch has had one, or goes out again. The caller holds m.mu.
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
	if m.mend(now, call.Err) && m.outbox.Repeat(now, &f.Batch) {
		h.hurry = h.hurry || wire.Is[*silenceError](call.Err)
		m.schedule()
		return call, false
	}
	h.hurry = false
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

// mend does what it can about a failed call's connection, and reports whether
// the next call may then fare better. The caller holds m.mu.
func (m *Master) mend(now time.Time, err error) bool {
	h, l := &m.health, &m.lanes
	silent := wire.Is[*silenceError](err)
	switch {
	case errors.Is(err, wire.ErrCrowded):
		if l.narrow(now); l.flying == 1 && m.outbox.Err() != nil {
			h.endSubscription() // locks need its room more
		}
		return l.lastTook > 0
	case silent || wire.Is[*brokenError](err) || errors.Is(err, wire.ErrWrongServer):
		// What has happened to one connection has most likely happened to all.
		h.redial = true
		h.endSubscription()
		// A silent call may keep its lane, and a first call had a new connection anyway.
		return !silent || l.mayOverlap(now)
	}
	return false
}

func (h *health) endSubscription() {
	if h.resubscribe != nil {
		h.resubscribe()
	}
}
