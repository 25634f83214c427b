package wire

import (
	"strings"
	"time"
)

// MaxToken is the largest number that a master's Lua counts to exactly.
const MaxToken = 1<<53 - 1

// A Status is the kind of a [Reply].
type Status int8

// The values from OK down are those of lua/start.lua.
const (
	Spoilt   Status = 3 // a vote or OK with a mark that its round did not expect; set by the round
	Failed   Status = 2 // see Err; the request may or may not have run
	Voted    Status = 1
	Pending  Status = 0 // no reply yet
	OK       Status = -1
	Refilled Status = -2
	Refused  Status = -3 // the keys are not this attempt's
	SitsOut  Status = -4
	Held     Status = -5
	Queued   Status = -6 // free, but an earlier waiter comes first
	Numbers  Status = -7
	Page     Status = -8

	passed = -9 // OK, with [Reply.Passed]
)

// A Reply is one master's answer to one [Request]. It has been checked: its
// status is one that the request can get, and has the details that go with it.
type Reply struct {
	Status Status
	Passed bool // a release has woken a waiter
	Vote   int64
	State  *State  // nil if the master was not heard, or has not looked
	Detail *Detail // for Held, Queued, Numbers and Page
	Err    error
}

// Failure returns the reply of a master that did not answer.
func Failure(err error) Reply { return Reply{Status: Failed, Err: err} }

// Detail holds the parts of the rarer replies.
type Detail struct {
	Name    int           // the index of the name that is in the way
	Value   string        // that key's value, the earlier waiter's ticket, or a scan's next cursor
	Process string        // that answered a scan, or empty if INFO is denied
	Left    time.Duration // negative for a key that never expires
	Numbers []int64
	Entries []Entry
}

// An Entry is a key, or one of its readers.
type Entry struct {
	Key, Value string
	Left       time.Duration
	Recorded   int64 // for Inspect: the token that the lease recorded, or zero
}

// Denied reports whether a scan met a key that the client may not read.
func (e Entry) Denied() bool { return e.Value == denied }

var denied = strings.Repeat("?", IDLen) + ":"

// State is what a master says of itself with every reply. It is never changed.
type State struct {
	ID      string        // new at every restart, unless persistence is trusted
	Format  int           // zero unless it knows itself to be of a group of this size
	Longest time.Duration // the longest TTL it knows of; zero if it knows of no grant
	Evicts  bool          // it has a memory limit, and may evict keys
	Mark    string        // empty in format 1, and while it sits out
	Since   string        // names its sit-out; empty if it votes
	Age     time.Duration // how long it has sat out, by its own clock
}

// Voting reports whether the master was heard and does not sit out.
func (s *State) Voting() bool { return s != nil && s.Since == "" }

// SitsOut reports whether the master was heard and sits out.
func (s *State) SitsOut() bool { return s != nil && s.Since != "" }

// Admissible reports whether the master's sit-out has begun. One that has only
// been looked at says what it would do.
func (s *State) Admissible() bool { return s.SitsOut() && s.Since != "?" }

// Admit returns the part of the mark that names the master's last Admit.
func (s *State) Admit() string {
	admit, _, _ := strings.Cut(s.Mark, ":")
	return admit
}

// A Call is one finished round trip to a master. It has a State or an Err,
// except that a lone release may have neither.
type Call struct {
	Master   int
	Requests int
	Took     time.Duration
	State    *State
	Err      error
	Answers  []Answer // after an error, also to the requests that waited behind it
}
