package redlock

import (
	"time"

	"github.com/redfence/redfence/fencing"
)

// An Observer hears what a client does. Its methods run several at once: they
// must not call the client, or change an event's Names. The end of a call is
// reported on its caller's goroutine. All else is reported a moment later on a
// goroutine of the client's, so that a slow observer holds up no lock; one that
// falls far behind misses events. The interface will not grow; the events may
// gain fields.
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
	Err   error // nil if it was released or detached in time; otherwise matches ErrLost
}

// A MasterEvent is one round trip to one master.
type MasterEvent struct {
	MasterStatus
	Took       time.Duration
	Operations int // sent together; zero for a probe
}
