package driver

import (
	"time"

	"github.com/redfence/redfence/clock"
)

// An alarm is the goroutine that ticks the core when one of its timers is due.
type alarm struct {
	ring          chan struct{}
	stop, stopped chan struct{}
	lease, other  time.Time // when it rings by each clock, or zero; under the driver's lock
}

func (d *Driver) startAlarm() {
	d.alarm = alarm{ring: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go d.runAlarm()
}

func (d *Driver) runAlarm() {
	a := &d.alarm
	defer close(a.stopped)
	leaseHand, otherHand := hand{clock: d.config.Clock}, hand{clock: clock.System{}}
	if leaseHand.clock == nil {
		leaseHand.clock = clock.System{}
	}
	for {
		select {
		case <-a.ring:
		case <-a.stop:
			leaseHand.set(time.Time{}, nil)
			otherHand.set(time.Time{}, nil)
			return
		}
		core := d.enter()
		core.Tick()
		lease, other := core.Due()
		a.lease, a.other = lease, other
		d.Leave()
		leaseHand.set(lease, a.wake)
		otherHand.set(other, a.wake)
	}
}

// plan has the alarm look again if something is due before it would ring.
func (a *alarm) plan(lease, other time.Time) {
	sooner := func(due, planned time.Time) bool { return !due.IsZero() && (planned.IsZero() || due.Before(planned)) }
	if sooner(lease, a.lease) || sooner(other, a.other) {
		a.lease, a.other = lease, other
		a.wake()
	}
}

func (a *alarm) wake() {
	select {
	case a.ring <- struct{}{}:
	default:
	}
}

// A hand is the alarm's timer on one clock.
type hand struct {
	clock clock.Clock
	timer clock.Timer
}

func (h *hand) set(at time.Time, ring func()) {
	switch {
	case at.IsZero() && h.timer == nil:
	case at.IsZero():
		h.timer.Stop()
	case h.timer == nil:
		h.timer = h.clock.AfterFunc(at.Sub(h.clock.Now().Time), ring)
	default:
		h.timer.Reset(at.Sub(h.clock.Now().Time))
	}
}
