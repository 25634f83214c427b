package transport

import (
	"context"
	"runtime"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

const (
	// On a short link one batch at a time is fastest, since what waits
	// meanwhile makes the next one larger. On a long link that wait would cost
	// up to a second round trip. So another batch leaves once the latest has
	// been out for minGap, or for its share of a long round trip.
	maxLanes = 8
	minGap   = 2 * time.Millisecond

	// A batch of more than this has had several callers.
	fewRequests = 2

	// For this long a client does with the connections it has, once a server has refused it another.
	narrowFor = 10 * time.Second
)

// lanes are the goroutines that carry batches, each one at a time.
type lanes struct {
	wake          chan struct{}
	started, idle int
	waking        bool // a lane is on its way to the queue

	flying     int // batches, until their answers have been delivered
	delivering int // the answers may bring more requests
	lastSent   time.Time
	lastTook   time.Duration // zero until the master has answered
	pacer      *time.Timer
	pacing     bool

	width       int // in place of maxLanes
	narrowUntil time.Time
}

// A flight is a lane's batch.
type flight struct {
	wire.Batch
	skipped []wire.Answer // answered without being sent
	probe   bool
	redial  bool // the idle connections are dropped first
	known   bool // the master has answered before

	sent, due time.Time

	// One context serves the lane until a call times out, which spares each
	// batch the timer of context.WithDeadline.
	ctx    context.Context
	cancel context.CancelFunc // nil once the watchdog has taken it
}

// schedule sees to it that a lane takes the queue. The caller holds m.mu.
func (m *Master) schedule() {
	l := &m.lanes
	if !m.outbox.Waiting() || l.waking || l.flying > 0 && (l.pacing || !l.mayOverlap(time.Now())) {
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
		if m.outbox.Waiting() {
			m.wakeLane()
		}
	})
}

func (l *lanes) mayOverlap(now time.Time) bool {
	return l.lastTook > 0 && l.flying < maxLanes && (l.flying < l.width || now.After(l.narrowUntil))
}

// narrow makes do without the lane whose connection was refused.
func (l *lanes) narrow(now time.Time) { l.width, l.narrowUntil = l.flying-1, now.Add(narrowFor) }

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
	var f flight
	for woken, crowded := true, false; ; {
		if crowded {
			runtime.Gosched() // the callers whom the last batch woke can then join the next
		}
		if m.take(&f, woken) {
			if len(f.skipped) > 0 {
				m.config.Receiver.Answer(m.config.Index, f.skipped)
			}
			if len(f.Requests) > 0 || f.probe {
				m.exchange(&f)
			}
			crowded = len(f.Requests) > fewRequests
			f.Reset()
			f.skipped, woken = nil, false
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

// take fills f from the outbox, or reports false and counts the lane as idle.
func (m *Master) take(f *flight, woken bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &m.lanes
	if woken {
		l.waking = false
	}
	now := time.Now()
	early := l.flying > 0 && (!l.mayOverlap(now) || now.Sub(l.lastSent) < l.gap())
	if f.probe, m.health.probeDue = m.health.probeDue && m.ctx.Err() == nil, false; !early {
		f.skipped = m.outbox.Fill(now, &f.Batch)
	}
	sends := len(f.Requests) > 0 || f.probe
	if sends {
		f.Stance = m.outbox.Stance
		if f.cancel == nil {
			f.ctx, f.cancel = context.WithCancel(m.ctx)
		}
		l.flying++
		l.lastSent, f.sent, f.known = now, now, l.lastTook > 0
		m.watch(f)
	}
	if early || sends {
		m.schedule()
	}
	if sends || len(f.skipped) > 0 {
		return true
	}
	l.idle++
	m.noteDrained()
	return false
}

// exchange sends one batch and delivers its answers.
func (m *Master) exchange(f *flight) {
	var call wire.Call
	call.State, call.Answers, call.Err = m.runScript(deadline{f.ctx, f.due}, f)

	m.mu.Lock()
	defer m.mu.Unlock()
	if call, ok := m.settle(f, call); ok {
		m.lanes.delivering++
		m.mu.Unlock()
		m.config.Receiver.Hear(call)
		m.mu.Lock()
		m.lanes.delivering--
	}
	m.lanes.flying--
}

// A deadline tells go-redis when to give up. The watchdog cancels the context then.
type deadline struct {
	context.Context
	at time.Time
}

func (d deadline) Deadline() (time.Time, bool) { return d.at, true }
