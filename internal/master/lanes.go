package master

import (
	"context"
	"time"
)

const (
	// A batch holds up every other client of the master while it runs.
	maxBatchKeys = 1000

	// On a short link one batch at a time is fastest, since what waits
	// meanwhile makes the next one larger. On a long link that wait would cost
	// up to a second round trip. So another batch leaves once the latest has
	// been out for minGap, or for its share of a long round trip.
	maxLanes = 8
	minGap   = 2 * time.Millisecond
)

// lanes are the goroutines that carry batches, each one at a time.
type lanes struct {
	wake          chan struct{}
	started, idle int
	waking        bool // a lane is on its way to the queue

	flying, ops int            // batches and operations in flight
	busy        [counters]bool // the orders of those operations
	lastSent    time.Time
	lastTook    time.Duration // zero until the master has answered
	pacer       *time.Timer
	pacing      bool
}

type answer struct {
	op    *Op
	reply Reply
}

// schedule sees to it that a lane takes the queue. The caller holds m.mu.
func (m *Master) schedule() {
	l := &m.lanes
	if len(m.queue) == 0 || l.waking || l.flying > 0 && (l.pacing || !l.mayOverlap()) {
		return
	}
	if l.flying == 0 {
		m.wakeLane()
		return
	}
	l.pacing = true
	wait := l.gap() - time.Since(l.lastSent)
	if l.pacer != nil {
		l.pacer.Reset(wait)
		return
	}
	l.pacer = time.AfterFunc(wait, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		l.pacing = false
		if len(m.queue) > 0 {
			m.wakeLane()
		}
	})
}

func (l *lanes) mayOverlap() bool   { return l.lastTook > 0 && l.flying < maxLanes }
func (l *lanes) gap() time.Duration { return max(minGap, l.lastTook/maxLanes) }

func (m *Master) wakeLane() {
	l := &m.lanes
	switch {
	case l.waking || m.ctx.Err() != nil:
	case l.idle > 0:
		l.idle--
		l.waking = true
		l.wake <- struct{}{}
	case l.started < maxLanes:
		l.started++
		l.waking = true
		m.workers.Go(m.runLane)
	}
}

func (m *Master) runLane() {
	var b batch
	for woken := true; ; {
		if m.take(&b, woken) {
			m.deliver(b.skipped)
			if len(b.ops) > 0 || b.probe {
				m.exchange(&b)
			}
			b.reset()
			woken = false
			continue
		}
		select {
		case <-m.lanes.wake:
			woken = true
		case <-m.ctx.Done():
			return
		}
	}
}

// take fills b from the queue, or reports false and counts the lane as idle.
func (m *Master) take(b *batch, woken bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &m.lanes
	if woken {
		l.waking = false
	}
	now := time.Now()
	early := l.flying > 0 && (!l.mayOverlap() || now.Sub(l.lastSent) < l.gap())
	if b.probe, m.health.probeDue = m.health.probeDue, false; !early {
		m.fill(b, now)
	}
	sends := len(b.ops) > 0 || b.probe
	if sends {
		l.flying++
		l.ops += len(b.ops)
		l.lastSent, b.sent = now, now
		m.watch(b)
	}
	if early || sends {
		m.schedule()
	}
	if sends || len(b.skipped) > 0 {
		return true
	}
	l.idle++
	m.noteDrained()
	return false
}

// fill moves operations from the queue to b. One stays behind while an earlier
// one of its order is in flight: a release that overtook its acquire would
// leave the key for a whole TTL.
func (m *Master) fill(b *batch, now time.Time) {
	var behind []*Op
	keys, taken := 0, 0
	for _, op := range m.queue {
		if keys >= maxBatchKeys {
			break
		}
		taken++
		if op.attempt != nil && m.lanes.busy[op.attempt.order] {
			behind = append(behind, op)
		} else if reply := m.shortcut(op, now); reply.Status != Pending {
			b.skipped = append(b.skipped, answer{op, reply})
		} else {
			if op.kind == opAcquire || op.kind == opExtend {
				op.attempt.sent.Or(m.bit())
			}
			b.ops = append(b.ops, op)
			keys += op.keys
		}
	}
	m.markBusy(b.ops, true)

	rest := taken - len(behind)
	clear(m.queue[:rest])
	copy(m.queue[rest:], behind)
	if rest == len(m.queue) {
		m.queue = m.queue[:0]
	} else {
		m.queue = m.queue[rest:]
	}
}

// shortcut answers an operation that is not worth sending.
func (m *Master) shortcut(op *Op, now time.Time) Reply {
	switch {
	case op.frees():
		if m.nothingToFree(op) {
			return Reply{Status: Refused}
		}
	case op.kind == opExtend && op.attempt.ended.Load():
		return failure(errEnded) // it would set the released keys again
	case now.Sub(op.made) > m.config.Timeout:
		return failure(errBacklog)
	}
	return Reply{}
}

func (m *Master) nothingToFree(op *Op) bool {
	a := op.attempt
	return a.sent.Load()&m.bit() == 0 || op.kind == opYield && a.refused.Load()&m.bit() != 0
}

func (m *Master) bit() uint32 { return 1 << m.config.Index }

func (m *Master) markBusy(ops []*Op, busy bool) {
	for _, op := range ops {
		if op.attempt != nil {
			m.lanes.busy[op.attempt.order] = busy
		}
	}
}

// exchange sends one batch and delivers its replies.
func (m *Master) exchange(b *batch) {
	state, answers, err := m.runScript(deadline{m.ctx, b.sent.Add(m.config.Timeout)}, b)
	took := time.Since(b.sent)
	if err != nil {
		m.fail(b, err)
	} else if m.succeed(b, took) {
		m.config.OnCall(Call{Index: m.config.Index, Ops: len(b.ops), Took: took, State: state})
		for _, a := range answers {
			if a.op.kind == opAcquire {
				a.op.attempt.note(m.bit(), a.reply.Status)
			}
		}
		m.deliver(answers)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.markBusy(b.ops, false)
	m.lanes.flying--
	m.lanes.ops -= len(b.ops)
}

// A deadline tells go-redis when to give up. It spares each batch the timer of
// context.WithDeadline, since the master's watchdog keeps the time anyway.
type deadline struct {
	context.Context
	at time.Time
}

func (d deadline) Deadline() (time.Time, bool) { return d.at, true }

func (m *Master) deliver(answers []answer) {
	for _, a := range answers {
		a.op.answer(m.config.Index, a.reply)
	}
}
