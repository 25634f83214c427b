package wire

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A master's reply is untrusted, so everything in it is checked here.

const (
	stateLen = 2
	// Far beyond any TTL, and small enough that sums of times do not overflow.
	longestTime = 50 * 365 * 24 * time.Hour
)

var errMalformed = errors.New("sent a reply that is not from the lock's script")

// allowed lists the statuses that each kind of request can get.
var allowed = map[Kind][]Status{
	KindAcquire:   {Voted, Held, Queued, SitsOut},
	KindConfirm:   {OK, Refused, SitsOut},
	KindExtend:    {OK, Refilled, Refused, SitsOut},
	KindRelease:   {OK, Refused, SitsOut},
	KindRetire:    {OK, Refused, SitsOut},
	KindYield:     {OK},
	KindPeek:      {Numbers, SitsOut},
	KindVacancies: {Numbers, SitsOut},
	KindLeave:     {OK},
	KindInspect:   {Held, Numbers, SitsOut},
	KindScan:      {Page},
	KindHello:     {OK},
	KindSurvey:    {Numbers},
	KindAdmit:     {OK, Refused},
	KindRegroup:   {Numbers},
}

// A reader takes the items of a list in turn, and remembers if one was wrong.
type reader struct {
	items []any
	bad   bool
}

func next[T any](r *reader) (item T) {
	ok := false
	if len(r.items) > 0 {
		item, ok = r.items[0].(T)
		r.items = r.items[1:]
	}
	r.bad = r.bad || !ok
	return item
}

func (r *reader) text() string { return next[string](r) }

func (r *reader) number(least, most int64) int64 {
	n := next[int64](r)
	r.bad = r.bad || n < least || n > most
	return n
}

// time reads a count of units. A negative one stands for never.
func (r *reader) time(unit time.Duration) time.Duration {
	return time.Duration(min(max(next[int64](r), -1), int64(longestTime/unit))) * unit
}

// decodeState reads the start of the script's reply.
func decodeState(raw []any) (*State, error) {
	if len(raw) < stateLen {
		return nil, errMalformed
	}
	id, served := raw[0].(string)
	if !served {
		r := reader{items: raw}
		if format, size := next[int64](&r), next[int64](&r); !r.bad {
			return nil, refusal(format, size)
		}
		return nil, errMalformed
	}
	s, r := &State{ID: id}, reader{items: raw[1:stateLen]}
	if out, ok := raw[1].([]any); ok {
		r.items = out
	}
	if s.Longest = r.time(time.Millisecond); len(r.items) > 0 {
		s.Since, s.Age = r.number(1, MaxToken), r.time(time.Microsecond)
	}
	if r.bad || s.Longest < 0 {
		return nil, errMalformed
	}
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
func decodeAlone(text string) (*State, int64, error) {
	id, text, _ := strings.Cut(text, " ")
	longestText, answerText, _ := strings.Cut(text, " ")
	longest, err := strconv.ParseUint(longestText, 10, 40)
	answer, answerErr := strconv.ParseInt(answerText, 10, 64)
	if err != nil || answerErr != nil {
		return nil, 0, errMalformed
	}
	return &State{ID: id, Longest: time.Duration(longest) * time.Millisecond}, answer, nil
}

func decodeReply(to *Request, raw any, state *State) Reply {
	switch raw := raw.(type) {
	case int64:
		return decodeNumber(to, raw, state)
	case string:
		return Reply{Status: Failed, Err: ServerError(raw), State: state}
	case []any:
		r := reader{items: raw}
		status := Status(r.number(int64(Page), int64(Held)))
		if detail := r.detail(to, status); !r.bad && len(r.items) == 0 && slices.Contains(allowed[to.Kind], status) {
			return Reply{Status: status, Detail: detail, State: state}
		}
	}
	return Failure(errMalformed)
}

func decodeNumber(to *Request, n int64, state *State) Reply {
	switch {
	case n > 0 && n <= MaxToken && to.Kind == KindAcquire:
		return Reply{Status: Voted, Vote: n, State: state}
	case n < 0 && n >= int64(SitsOut) && slices.Contains(allowed[to.Kind], Status(n)):
		return Reply{Status: Status(n), State: state}
	}
	return Failure(errMalformed)
}

func (r *reader) detail(to *Request, status Status) *Detail {
	d := &Detail{}
	if status == Held || status == Queued {
		d.Name, d.Value, d.Left = int(r.number(0, int64(to.Work-1))), r.text(), r.time(time.Millisecond)
	}
	count := func() int64 { return r.number(0, MaxToken) }
	switch to.Kind {
	case KindInspect: // the waiters, and the recorded token
		d.Numbers = []int64{count(), count()}
	case KindSurvey:
		d.Numbers = []int64{count(), count()}
	case KindRegroup:
		d.Numbers = []int64{count(), count(), r.number(Retired, MaxToken)}
	case KindPeek, KindVacancies:
		for len(r.items) > 0 {
			d.Numbers = append(d.Numbers, count())
		}
	case KindScan:
		for d.Value = r.text(); len(r.items) > 0; {
			d.Entries = append(d.Entries, Entry{r.text(), r.text(), r.time(time.Millisecond)})
		}
	}
	return d
}
