package history

import "time"

// A Clock tells the time of a run. Processes of one machine that use the same
// origin read the same clock, and nobody can set it.
type Clock struct {
	origin Origin
	// One moment on Go's monotonic clock, and a time of the run not after it.
	anchor   time.Time
	anchorAt time.Duration
}

// An Origin is the start of a run, in a form that other processes can use.
type Origin time.Duration

// NewOrigin starts a run now.
func NewOrigin() Origin { return Origin(machineTime()) }

// NewClock returns the clock that counts from origin.
func NewClock(origin Origin) Clock {
	c := Clock{origin: origin}
	// The process may be descheduled between two readings: keep the closest pair.
	for i := range 100 {
		at, now := c.Now(), time.Now()
		if i == 0 || at > c.At(now) {
			c.anchor, c.anchorAt = now, at
		}
	}
	return c
}

// Now reads the clock.
func (c Clock) Now() time.Duration { return machineTime() - time.Duration(c.origin) }

// At converts a time of this process. The result is never late, so a lease
// is never recorded as longer than it was.
func (c Clock) At(t time.Time) time.Duration { return c.anchorAt + t.Sub(c.anchor) }
