package master

import (
	"errors"
	"fmt"
	"time"
)

// A Status is the kind of a [Reply].
type Status int8

// The values from OK to Numbers are those of lua/state.lua.
const (
	Failed   Status = 2 // see Err; the operation may or may not have run
	Voted    Status = 1
	Pending  Status = 0 // no reply yet
	OK       Status = -1
	Refilled Status = -2
	Refused  Status = -3 // the keys are not this attempt's
	SitsOut  Status = -4
	Held     Status = -5
	Queued   Status = -6 // free, but an earlier waiter comes first
	Numbers  Status = -7
)

// A Reply is one master's answer to one [Op].
type Reply struct {
	Status Status
	Vote   int64
	State  *State  // nil if the master was not heard
	Detail *Detail // for Held, Queued and Numbers
	Err    error
}

// Detail holds the parts of the rarer replies.
type Detail struct {
	Name    int           // the index of the name that is in the way
	Value   string        // that key's value, or the earlier waiter's ticket
	Left    time.Duration // negative for a key that never expires
	Numbers []int64
}

// State is what a master says of itself with every reply.
type State struct {
	ID      string        // new at every restart, unless persistence is trusted
	Since   int64         // when it began to sit out, in its own microseconds; zero if it votes
	Age     time.Duration // how long it has sat out, by its own clock
	Longest time.Duration // the longest TTL it knows of; zero if it knows of no grant
}

// Voting reports whether the master was heard and does not sit out.
func (s *State) Voting() bool { return s != nil && s.Since == 0 }

// SitsOut reports whether the master was heard and sits out.
func (s *State) SitsOut() bool { return s != nil && s.Since != 0 }

const headerLen = 6

var errMalformed = errors.New("sent a reply that is not from the lock's script")

// decodeState reads the start of the script's reply to a batch of n operations.
func decodeState(raw []any, n int) (*State, error) {
	if len(raw) < headerLen {
		return nil, errMalformed
	}
	id, _ := raw[0].(string)
	format, size := integer(raw[1]), integer(raw[2])
	switch {
	case format > Format:
		return nil, &MismatchError{fmt.Sprintf("holds state in format %d, and this client knows only format %d: upgrade the client", format, Format)}
	case size == Regrouping:
		return nil, ErrRegrouping
	case size < 0:
		return nil, &MismatchError{"was taken out of its group by redfence regroup: use the new list of masters"}
	case size > 0:
		return nil, &MismatchError{fmt.Sprintf("belongs to a group of size %d: list all of that group's masters and no others, or change the group with redfence regroup", size)}
	case len(raw) != headerLen+n:
		return nil, errMalformed
	}
	return &State{
		ID:      id,
		Since:   integer(raw[3]),
		Age:     time.Duration(integer(raw[4])) * time.Microsecond,
		Longest: time.Duration(integer(raw[5])) * time.Millisecond,
	}, nil
}

func decodeReply(raw any, state *State) Reply {
	switch raw := raw.(type) {
	case int64:
		if raw > 0 {
			return Reply{Status: Voted, Vote: raw, State: state}
		}
		return Reply{Status: Status(raw), State: state}
	case string:
		return Reply{Status: Failed, Err: serverError(raw), State: state}
	case []any:
		if len(raw) > 0 {
			status := Status(integer(raw[0]))
			return Reply{Status: status, Detail: decodeDetail(status, raw[1:]), State: state}
		}
	}
	return failure(errMalformed)
}

func decodeDetail(status Status, raw []any) *Detail {
	d := &Detail{}
	if status != Numbers && len(raw) >= 3 {
		d.Name, d.Left = int(integer(raw[0])), time.Duration(integer(raw[2]))*time.Millisecond
		d.Value, _ = raw[1].(string)
		raw = raw[3:]
	}
	for _, n := range raw {
		d.Numbers = append(d.Numbers, integer(n))
	}
	return d
}

func integer(raw any) int64 {
	n, _ := raw.(int64)
	return n
}

func failure(err error) Reply { return Reply{Status: Failed, Err: err} }
