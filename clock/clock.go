// Package clock is the time arithmetic of a lease, and a clock that tests can
// skew.
package clock

import "time"

// A Clock tells the time and runs timers.
type Clock interface {
	Now() Instant
	// AfterFunc runs f on its own goroutine once d has passed on this clock.
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is the part of [time.Timer] that a [Clock] provides.
type Timer interface {
	Stop() bool
	Reset(d time.Duration) bool
}

// An Instant is one reading of both of a machine's clocks. Neither is enough
// alone: the monotonic clock stands still while the machine is suspended, and
// the wall clock can be set back.
type Instant struct {
	Time time.Time // compared by its monotonic reading
	Wall int64     // Unix nanoseconds
}

// Add returns the instant d later.
func (t Instant) Add(d time.Duration) Instant {
	return Instant{Time: t.Time.Add(d), Wall: t.Wall + int64(d)}
}

// Left returns the time from now until t by whichever clock leaves less.
func (t Instant) Left(now Instant) time.Duration {
	return min(t.Time.Sub(now.Time), time.Duration(t.Wall-now.Wall))
}

// System is the machine's clock.
type System struct{}

// Now reads the machine's clocks.
func (System) Now() Instant {
	now := time.Now()
	return Instant{Time: now, Wall: now.UnixNano()}
}

// AfterFunc calls [time.AfterFunc].
func (System) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
