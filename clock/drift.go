package clock

import (
	"math"
	"time"
)

// resolution covers Redis's expiry, which counts whole milliseconds.
const resolution = 2 * time.Millisecond

// Drift returns how far two clocks may disagree over d, if their rates differ
// by at most factor.
func Drift(d time.Duration, factor float64) time.Duration {
	return time.Duration(math.Ceil(float64(d)*factor)) + resolution
}

// Validity returns how long a lease can be trusted, counted from the moment
// before its request was sent. Counting from the reply would add the reply's
// delay to the lease. The result is not positive if ttl is too short.
func Validity(ttl time.Duration, factor float64) time.Duration {
	return ttl - Drift(ttl, factor)
}

// Outlast returns how long one clock must run before a lease of ttl is over
// on every other clock.
func Outlast(ttl time.Duration, factor float64) time.Duration {
	return ttl + Drift(ttl, factor)
}
