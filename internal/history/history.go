// Package history is the record of a run against a lock: what clients asked
// and were told, and what was done to them meanwhile. It is all that the
// checkers and the report know.
//
// Times count from the start of the run, on one clock that all processes
// share. A process can be stopped between any two instructions, so every time
// is a bound: a Call is read before the call and a Return after it.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/fencing"
)

// A History is one run.
type History struct {
	Run      Run       `json:"run"`
	Starts   []Start   `json:"starts"`
	Faults   []Fault   `json:"faults"`
	Stalls   []Span    `json:"stalls"` // when the machine was seen to be too busy for a fair test
	Acquires []Acquire `json:"acquires"`
	Accesses []Access  `json:"accesses"`
}

// Run holds the settings that decide what a lock promised.
type Run struct {
	Command     string        `json:"command"` // repeats the fault schedule
	Lock        string        `json:"lock"`
	Backend     string        `json:"backend"`
	Seed        uint64        `json:"seed"`
	Masters     int           `json:"masters"`
	Clients     int           `json:"clients"`
	Workloads   []string      `json:"workloads"`
	MaxTTL      time.Duration `json:"max_ttl"`
	DriftFactor float64       `json:"drift_factor"`
	Steady      bool          `json:"steady,omitempty"` // the lock claims to go on granting through a rolling restart
	Healed      time.Duration `json:"healed"`           // when the last fault had ended
	End         time.Duration `json:"end"`
	Error       string        `json:"error,omitempty"` // why the run broke off
}

// A Start is the moment before a client began a life with no memory.
type Start struct {
	Client int           `json:"client"`
	At     time.Duration `json:"at"`
}

// A Span is a stretch of time.
type Span struct {
	Start time.Duration `json:"start"`
	End   time.Duration `json:"end"`
}

// Within returns how much of s lies inside other.
func (s Span) Within(other Span) time.Duration {
	return max(0, min(s.End, other.End)-max(s.Start, other.Start))
}

// An Outcome is how an operation ended.
type Outcome string

// The outcomes.
const (
	OK      Outcome = "ok"
	Refused Outcome = "refused" // no lease was granted, or the guard found the token stale
	Unknown Outcome = "unknown" // no answer was recorded, so it may take effect at any later time
)

// Probe is the workload in which each client asks for a name that no other wants.
const Probe = "probe"

// An Acquire is one call for a lease, and the life of that lease.
type Acquire struct {
	Client   int           `json:"client"`
	Workload string        `json:"workload,omitempty"`
	Names    []string      `json:"names"`
	Permits  int           `json:"permits,omitempty"` // the size of a semaphore, or 0 for a lock
	Shared   bool          `json:"shared,omitempty"`  // a reader, which excludes only writers
	Adopts   string        `json:"adopts,omitempty"`  // the Handle of the lease that this call asks to take over
	Call     time.Duration `json:"call"`
	Return   time.Duration `json:"return"`
	Outcome  Outcome       `json:"outcome"`
	Error    string        `json:"error,omitempty"`

	Token  fencing.Token `json:"token,omitempty"`
	Permit int           `json:"permit,omitempty"` // from 0
	// Until is how long the lock is known to have called the lease valid: to
	// its expiry, or to the moment before Release. If Until is not after
	// Return, the lease was never seen valid.
	Until time.Duration `json:"until,omitempty"`
	// Handle is set if the lease was detached. No other lease has the same.
	Handle string `json:"handle,omitempty"`
}

// Excludes reports whether two leases on one lock have to come one after the other.
func (a Acquire) Excludes(other Acquire) bool { return !a.Shared || !other.Shared }

// Locks returns the separate locks that a granted lease holds. Each permit of
// a semaphore is one.
func (a Acquire) Locks() []Lock {
	locks := make([]Lock, len(a.Names))
	for i, name := range a.Names {
		locks[i] = Lock{Name: name, Permit: NoPermit}
		if a.Permits > 0 {
			locks[i].Permit = a.Permit
		}
	}
	return locks
}

// Valid returns the time during which the lease was surely valid.
func (a Acquire) Valid() Span { return Span{a.Return, max(a.Return, a.Until)} }

func (a Acquire) String() string {
	call := fmt.Sprintf("%s..%s client %d acquire %q", Seconds(a.Call), Seconds(a.Return), a.Client, a.Names)
	if a.Shared {
		call += " shared"
	}
	if a.Adopts != "" {
		call += fmt.Sprintf(" from handle %q", a.Adopts)
	}
	switch {
	case a.Outcome != OK:
		return fmt.Sprintf("%s: %s %q", call, a.Outcome, a.Error)
	case a.Permits > 0:
		return fmt.Sprintf("%s: permit %d, token %d, valid until %s", call, a.Permit, a.Token, Seconds(a.Until))
	case a.Handle != "":
		return fmt.Sprintf("%s: token %d, valid until %s, detached as %q", call, a.Token, Seconds(a.Until), a.Handle)
	default:
		return fmt.Sprintf("%s: token %d, valid until %s", call, a.Token, Seconds(a.Until))
	}
}

// NoPermit marks a [Lock] that is not part of a semaphore.
const NoPermit = -1

// A Lock is what only one lease may hold at a time, or else only shared ones.
type Lock struct {
	Name   string
	Permit int
}

func (l Lock) String() string {
	if l.Permit == NoPermit {
		return fmt.Sprintf("%q", l.Name)
	}
	return fmt.Sprintf("%q permit %d", l.Name, l.Permit)
}

// Grants returns the granted leases of each lock, in order of return.
func (h *History) Grants() (locks []Lock, grants map[Lock][]Acquire) {
	grants = make(map[Lock][]Acquire)
	for _, a := range h.Granted() {
		for _, lock := range a.Locks() {
			if grants[lock] == nil {
				locks = append(locks, lock)
			}
			grants[lock] = append(grants[lock], a)
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(a.String(), b.String()) })
	return locks, grants
}

// Granted returns the acquires that succeeded, in order of return.
func (h *History) Granted() []Acquire {
	granted := slices.DeleteFunc(slices.Clone(h.Acquires), func(a Acquire) bool { return a.Outcome != OK })
	SortBy(granted, func(a Acquire) time.Duration { return a.Return })
	return granted
}

// A Value is what a fenced register holds. Each write adds 1 to the Version
// that its writer had read.
type Value struct {
	Version int64 `json:"version"`
	Amount  int64 `json:"amount"`
}

func (v Value) String() string { return fmt.Sprintf("%d (version %d)", v.Amount, v.Version) }

// Runner is the Client of the last reads, which no client makes.
const Runner = -1

// An Access is one read or write of a register behind a guard.
type Access struct {
	Client   int           `json:"client"`
	Resource string        `json:"resource"`
	Token    fencing.Token `json:"token"`
	Write    bool          `json:"write,omitempty"`
	Shared   bool          `json:"shared,omitempty"` // a read under a shared lease
	Delta    int64         `json:"delta,omitempty"`  // what a write means to add to the amount
	Value    Value         `json:"value"`            // written, or read
	Call     time.Duration `json:"call"`
	Return   time.Duration `json:"return"`
	Outcome  Outcome       `json:"outcome"`
}

func (a Access) String() string {
	verb := "read"
	if a.Write {
		verb = "write"
	} else if a.Shared {
		verb = "shared read"
	}
	call := fmt.Sprintf("%s..%s client %d %s %q with token %d", Seconds(a.Call), Seconds(a.Return), a.Client, verb, a.Resource, a.Token)
	if !a.Write && a.Outcome != OK {
		return fmt.Sprintf("%s: %s", call, a.Outcome)
	}
	return fmt.Sprintf("%s: %v, %s", call, a.Value, a.Outcome)
}

// Seconds formats a time of the run, to the microsecond.
func Seconds(t time.Duration) string { return fmt.Sprintf("%.6fs", t.Seconds()) }

// SortBy sorts records by one of their times, and keeps the order of ties.
func SortBy[T any](records []T, at func(T) time.Duration) {
	slices.SortStableFunc(records, func(a, b T) int { return cmp.Compare(at(a), at(b)) })
}
