// Package workload is what a client process does: it uses a lock, works on
// fenced data, and reports every operation to the runner.
package workload

import (
	"time"

	"github.com/redfence/redfence/internal/history"
)

// Config is the first thing that the runner sends to a client. [Order] values
// follow, and the end of the stream tells the client to finish.
type Config struct {
	Client    int
	Seed      uint64
	Lock      string
	Masters   []string
	Store     string
	Guard     bool
	Workloads []string
	Clients   int
	Duration  time.Duration
	MaxTTL    time.Duration
	Origin    history.Origin
	Rate      float64 // of the clock that the lock is given
}

// An Order sets a trap for the next holder in a workload, which then waits
// between its read and its write. Any later order lets it go on, and the zero
// Order sets no new trap.
type Order struct {
	Trap     int
	Workload string
	Echo     bool `json:",omitempty"` // asks for an Event at once, and changes nothing
}

// An Event is one line from a client. It is an echo, or has one of the pointers. An
// operation is sent before it begins and again as it goes on, and each version
// replaces the one with the same ID. So the record is true wherever the client
// is killed.
type Event struct {
	ID      int64
	Acquire *history.Acquire `json:",omitempty"`
	Access  *history.Access  `json:",omitempty"`
	Echo    bool             `json:",omitempty"`
	Caught  *Caught          `json:",omitempty"`
}

// Caught says that a holder is waiting in a trap.
type Caught struct {
	Trap int
	TTL  time.Duration // in real time
}
