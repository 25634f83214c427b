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
	KindDoze:      {Numbers, Refused},
	KindWatch:     {Numbers, Refused},
	KindInspect:   {Page, SitsOut},
	KindAdopt:     {Voted, Held, Refused, SitsOut},
	KindDisown:    {OK},
	KindLinger:    {OK, Refused, SitsOut},
	KindReread:    {Page},
	KindClaim:     {OK, Refused},
	KindFence:     {Numbers, Refused, SitsOut},
	KindPut:       {OK, Refused},
	KindUpgrade:   {OK},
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

// decodeState reads the text of standing() in lua/rules.lua, or returns nil.
func decodeState(text string) *State {
	f := strings.Split(text, " ")
	if len(f) != 5 && len(f) != 7 || slices.Contains(f, "") || len(text) > 300 {
		return nil
	}
	format, err := strconv.ParseUint(f[1], 10, 8)
	longest, longestErr := strconv.ParseUint(f[2], 10, 40)
	s := &State{ID: f[0], Format: int(format), Longest: time.Duration(longest) * time.Millisecond, Evicts: f[3] == "1"}
	if f[4] != "-" {
		s.Mark = f[4]
	}
	var ageErr error
	if len(f) == 7 {
		var age uint64
		age, ageErr = strconv.ParseUint(f[6], 10, 53)
		s.Since, s.Age = f[5], time.Duration(age)*time.Microsecond
	}
	if errors.Join(err, longestErr, ageErr) != nil || format > Format || (s.Mark != "") != (format == 2 && s.Voting()) {
		return nil
	}
	return s
}

// refusal says why a master serves the client nothing. It has answered its format and size.
func refusal(raw []any) error {
	r := reader{items: raw}
	switch format, size := next[int64](&r), next[int64](&r); {
	case r.bad:
		return errMalformed
	case format > Format:
		return &MismatchError{fmt.Sprintf("holds state in format %d, and this client knows formats up to %d: upgrade the client", format, Format)}
	case format < 0 || size == 0:
		return ErrDamaged
	case size == Regrouping:
		return ErrRegrouping
	case size < 0:
		return &MismatchError{"was taken out of its group by redfence regroup: use the new list of masters"}
	default:
		return &MismatchError{fmt.Sprintf("belongs to a group of size %d: list all of that group's masters and no others, or change the group with redfence regroup", size)}
	}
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
	case n > 0 && n <= MaxToken && to.Votes():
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
	case KindSurvey, KindFence, KindDoze, KindWatch:
		d.Numbers = []int64{count(), count()}
	case KindRegroup:
		d.Numbers = []int64{count(), count(), r.number(Retired, MaxToken), r.number(Retired, MaxToken)}
	case KindPeek, KindVacancies:
		for len(r.items) > 0 {
			d.Numbers = append(d.Numbers, count())
		}
	case KindScan, KindReread, KindInspect:
		for d.Value, d.Process, _ = strings.Cut(r.text(), " "); len(r.items) > 0; {
			e := Entry{Key: r.text(), Value: r.text(), Left: r.time(time.Millisecond)}
			if to.Kind == KindInspect {
				e.Recorded = count()
			}
			d.Entries = append(d.Entries, e)
		}
		if to.Kind == KindInspect { // the waiters
			waiters, _ := strconv.ParseUint(d.Value, 10, 31)
			d.Numbers = []int64{int64(waiters)}
		}
	}
	return d
}
