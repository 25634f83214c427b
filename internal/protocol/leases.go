package protocol

import (
	"time"

	"github.com/redfence/redfence/clock"
)

const (
	// Timers do not count the time for which a machine is suspended. The two
	// clocks are compared this often, to notice that it was.
	suspensionPoll = 100 * time.Millisecond
	// A smaller gap between them is noise.
	minSuspension = 2 * time.Millisecond
)

// leases are the leases that a client has not yet freed.
type leases struct {
	all      []*Lease
	compared clock.Instant
	// compareAt is zero while there is nothing to watch. As a timer it would keep renewals from going together.
	compareAt time.Time
}

// suspension returns for how long the machine was suspended between reading then and now.
func suspension(then, now clock.Instant) time.Duration {
	if slept := then.Time.Sub(now.Time) - then.Left(now); slept > minSuspension {
		return slept
	}
	return 0
}

func (c *Client) addLease(l *Lease) {
	ls := &c.leases
	l.index, ls.all = len(ls.all), append(ls.all, l)
	if ls.compareAt.IsZero() {
		ls.planComparison(c.now.Lease)
	}
}

func (c *Client) removeLease(l *Lease) {
	ls := &c.leases
	last := len(ls.all) - 1
	ls.all[l.index], ls.all[last].index = ls.all[last], l.index
	ls.all[last], ls.all = nil, ls.all[:last]
	c.leaseTimers.stop(&l.timer)
}

func (ls *leases) planComparison(now clock.Instant) {
	ls.compared, ls.compareAt = now, now.Time.Add(suspensionPoll)
}

// compareClocks has every lease look at the time if the machine has slept.
func (c *Client) compareClocks() {
	ls, now := &c.leases, c.now.Lease
	if ls.compareAt.IsZero() || now.Time.Before(ls.compareAt) {
		return
	}
	if suspension(ls.compared, now) > 0 {
		for _, l := range c.Leases() {
			l.tick()
		}
	}
	if ls.compareAt = (time.Time{}); c.HasLeases() {
		ls.planComparison(now)
	}
}
