package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/redlock"
)

// A Schedule divides a lease's validity, counted from its latest renewal:
//
//	| room to renew | grace | margin |
//	               TERM    KILL     Until
//
// The margin is the time that the kernel has to end the processes.
type Schedule struct {
	room, grace, margin time.Duration
}

// NewSchedule returns the schedule for a TTL. A negative grace picks the
// default, a quarter of the validity.
func NewSchedule(ttl, grace time.Duration, driftFactor float64) (Schedule, error) {
	validity := clock.Validity(ttl, driftFactor)
	if validity <= 0 {
		return Schedule{}, fmt.Errorf("%w: --ttl is %v, which leaves no time once clock drift is allowed for", redlock.ErrConfig, ttl)
	}
	if grace < 0 {
		grace = validity / 4
	}
	s := Schedule{grace: grace, margin: validity / 10}
	s.room = validity - s.grace - s.margin
	if grace > ttl/2 || s.room < validity/4 {
		return s, fmt.Errorf("%w: --grace of %v leaves too little of the TTL of %v to renew in: keep it within half the TTL, or raise --ttl",
			redlock.ErrConfig, grace, ttl)
	}
	return s, nil
}

func (s Schedule) killAt(lease *redlock.Lease) time.Time { return lease.Until().Add(-s.margin) }

// renewEarly adds renewals where a long grace leaves the lease's own, after a
// third of the TTL, too little time. They go on until stop is called.
func (s Schedule) renewEarly(lease *redlock.Lease) (stop func()) {
	if s.room >= lease.TTL()/2 {
		return func() {}
	}
	ctx, cancel := lease.Within(context.Background())
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-time.After(s.room / 3):
				_ = lease.Extend(ctx, lease.TTL()) // the supervisor sees the result in Until
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		renewer.Wait()
	}
}
