package clock

import (
	"sync/atomic"
	"time"
)

// Skewed is a clock for tests. It runs at its own rate and can act as if the
// machine had been suspended. It is safe for concurrent use.
type Skewed struct {
	origin Instant
	rate   float64
	slept  atomic.Int64
}

// NewSkewed returns a clock that shows the real time now, and then advances
// rate seconds in each real second. The rate must be positive.
func NewSkewed(rate float64) *Skewed {
	return &Skewed{origin: System{}.Now(), rate: rate}
}

// Now reads the clock.
func (c *Skewed) Now() Instant {
	now := c.origin.Add(time.Duration(float64(time.Since(c.origin.Time)) * c.rate))
	now.Wall += c.slept.Load()
	return now
}

// Suspend does what a suspension of d does to a machine: the wall clock moves
// on, while the monotonic clock and the timers notice nothing.
func (c *Skewed) Suspend(d time.Duration) { c.slept.Add(int64(d)) }

// Real returns the real time at which this clock shows t.
func (c *Skewed) Real(t time.Time) time.Time {
	return c.origin.Time.Add(c.real(t.Sub(c.origin.Time)))
}

// AfterFunc runs f once d has passed on this clock.
func (c *Skewed) AfterFunc(d time.Duration, f func()) Timer {
	return skewedTimer{time.AfterFunc(c.real(d), f), c}
}

func (c *Skewed) real(d time.Duration) time.Duration { return time.Duration(float64(d) / c.rate) }

type skewedTimer struct {
	*time.Timer
	clock *Skewed
}

func (t skewedTimer) Reset(d time.Duration) bool { return t.Timer.Reset(t.clock.real(d)) }
