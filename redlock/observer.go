package redlock

import (
	"time"

	"github.com/redfence/redfence/fencing"
)

// An Observer hears what a client does. Its methods run on the client's own
// goroutines, several at once: they must return quickly, must not call the
// client, and must not change an event's Names. The interface will not grow;
// the events may gain fields.
type Observer interface {
	ObserveAcquire(AcquireEvent)
	ObserveLease(LeaseEvent)
	ObserveMaster(MasterEvent)
}

// An AcquireEvent is the end of one call that asked for a lock.
type AcquireEvent struct {
	Names  []string
	Waited time.Duration // the length of the whole call
	Err    error         // nil for a grant, which sets the fields below

	Token  fencing.Token
	Votes  int // masters that backed the token when it was granted
	Rounds int // 1, or 2 if the token had to be confirmed
}

// A LeaseEvent is the end of one lease.
type LeaseEvent struct {
	Names []string
	Token fencing.Token
	Held  time.Duration
	Err   error // nil if it was released in time; otherwise matches ErrLost
}

// A MasterEvent is one round trip to one master.
type MasterEvent struct {
	MasterStatus
	Took       time.Duration
	Operations int // sent together; zero for a probe
}
