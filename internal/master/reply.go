package master

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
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

const headerLen = 2

var errMalformed = errors.New("sent a reply that is not from the lock's script")

// decodeState reads the start of the script's reply.
func decodeState(raw []any) (*State, error) {
	if len(raw) < headerLen {
		return nil, errMalformed
	}
	id, served := raw[0].(string)
	if !served {
		return nil, refusal(integer(raw[0]), integer(raw[1]))
	}
	s, longest := &State{ID: id}, raw[1]
	if out, ok := raw[1].([]any); ok && len(out) == 3 {
		longest, s.Since, s.Age = out[0], integer(out[1]), time.Duration(integer(out[2]))*time.Microsecond
	}
	s.Longest = time.Duration(integer(longest)) * time.Millisecond
	return s, nil
}

// refusal says why a master with this format and size serves the client nothing.
func refusal(format, size int64) error {
	switch {
	case format > Format:
		return &MismatchError{fmt.Sprintf("holds state in format %d, and this client knows only format %d: upgrade the client", format, Format)}
	case size == Regrouping:
		return ErrRegrouping
	case size < 0:
		return &MismatchError{"was taken out of its group by redfence regroup: use the new list of masters"}
	default:
		return &MismatchError{fmt.Sprintf("belongs to a group of size %d: list all of that group's masters and no others, or change the group with redfence regroup", size)}
	}
}

// decodeAlone reads the reply of lua/alone.lua.
func decodeAlone(text string) Reply {
	id, text, _ := strings.Cut(text, " ")
	longestText, answerText, _ := strings.Cut(text, " ")
	longest, err := strconv.ParseInt(longestText, 10, 64)
	answer, answerErr := strconv.ParseInt(answerText, 10, 64)
	if err != nil || answerErr != nil {
		return failure(errMalformed)
	}
	return decodeNumber(answer, &State{ID: id, Longest: time.Duration(longest) * time.Millisecond})
}

func decodeNumber(n int64, state *State) Reply {
	if n > 0 {
		return Reply{Status: Voted, Vote: n, State: state}
	}
	return Reply{Status: Status(n), State: state}
}

func decodeReply(raw any, state *State) Reply {
	switch raw := raw.(type) {
	case int64:
		return decodeNumber(raw, state)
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
