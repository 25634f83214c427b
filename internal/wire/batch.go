package wire

import (
	"cmp"
	"strconv"
	"strings"
)

// A Batch is the requests of one script call. One with none asks for the [State].
type Batch struct {
	Requests []*Request
	Stance   Stance

	// After arrange, these follow one another in the call.
	releases, acquires, extends, others []*Request
	section                             [Counters]section // the latest that holds each order

	answers []Answer

	// Most replies start as the last one did.
	lastStanding string
	lastState    *State
}

type section uint8

const (
	inNone section = iota
	inReleases
	inAcquires
	inExtends
	inOthers
)

// An Answer is one master's reply to a request.
type Answer struct {
	Request *Request
	Reply   Reply
}

// Arrange readies the batch for a master. It gathers the plain releases,
// acquires and extends, because each kind can share its arguments and calls.
// No request passes an earlier one on the same name.
func (b *Batch) Arrange(master int) {
	afterSet := false // a set's order stands for its first name only
	for _, r := range b.Requests {
		if afterSet = afterSet || r.Work > 1; r.Keys == nil || afterSet {
			b.others = append(b.others, r)
			continue
		}
		switch latest := &b.section[r.Keys.Order]; {
		case r.Attempt != nil && r.Attempt.shared:
			b.others, *latest = append(b.others, r), inOthers
		case r.Kind == KindRelease && *latest < inReleases && r.Attempt.At[master]&GotVote != 0 && b.matchesReleases(r):
			b.releases, *latest = append(b.releases, r), inReleases
		case r.Kind == KindAcquire && r.args[0] != acquireWanted && *latest < inAcquires && b.matchesAcquires(r):
			b.acquires, *latest = append(b.acquires, r), inAcquires
		case r.Kind == KindExtend && *latest <= inExtends && b.matchesExtends(r):
			b.extends, *latest = append(b.extends, r), inExtends
		default:
			b.others, *latest = append(b.others, r), inOthers
		}
	}
}

func (b *Batch) matchesReleases(r *Request) bool {
	return len(b.releases) == 0 || r.Keys.gate == b.releases[0].Keys.gate
}

func (b *Batch) matchesAcquires(r *Request) bool {
	if len(b.acquires) == 0 {
		return true
	}
	first := b.acquires[0]
	return r.ttl() == first.ttl() && r.Attempt.owner == first.Attempt.owner && r.gate() == first.gate()
}

func (b *Batch) matchesExtends(r *Request) bool {
	return len(b.extends) == 0 || r.ttl() == b.extends[0].ttl() && r.Attempt.owner == b.extends[0].Attempt.owner
}

// Encode returns the script call. The slice is new, since a hook may keep it.
func (b *Batch) Encode(head Head) []any {
	stance, size := b.Stance.plain, len(head)+14+2*len(b.releases)+3*len(b.acquires)+3*len(b.extends)
	for _, r := range b.others {
		if size += len(r.args); r.Kind == KindHello || r.Kind == KindRegroup {
			stance = b.Stance.close
		}
	}
	args := append(append(make([]any, 0, size), head...), stance)
	column := func(requests []*Request, field func(*Request) any) {
		for _, r := range requests {
			args = append(args, field(r))
		}
	}
	name := func(r *Request) any { return r.Keys.keys[0] }
	attempt := func(r *Request) any { return r.Attempt.id }

	if n := len(b.releases); n > 0 {
		args = append(args, "release_each", 1+2*n, b.releases[0].Keys.gate)
		column(b.releases, name)
		column(b.releases, attempt)
	}
	if n := len(b.acquires); n > 0 {
		first := b.acquires[0]
		args = append(args, "acquire_each", 4+3*n, first.ttl(), first.Attempt.owner, first.gate())
		column(b.acquires, name)
		column(b.acquires, func(r *Request) any { return r.Keys.counters[0] })
		column(b.acquires, attempt)
		args = append(args, tickets(b.acquires))
	}
	if n := len(b.extends); n > 0 {
		args = append(args, "extend_each", 2+3*n, b.extends[0].ttl(), b.extends[0].Attempt.owner)
		column(b.extends, name)
		column(b.extends, attempt)
		column(b.extends, (*Request).token)
	}
	for _, r := range b.others {
		args = append(args, r.args...)
	}
	return args
}

// tickets go as one argument, since the master seldom reads them.
func tickets(acquires []*Request) any {
	if len(acquires) == 1 {
		return acquires[0].ticket()
	}
	var all strings.Builder
	all.Grow(ticketLen * len(acquires))
	for _, r := range acquires {
		all.WriteString(cmp.Or(r.ticket().(string), noTicket))
	}
	return all.String()
}

var noTicket = strings.Repeat(" ", ticketLen)

// Decode reads the script's reply, in the shapes that go-redis gives it. It
// returns the master's state and an answer to each request, or else an error.
// The answers last until the batch is decoded again, or reset.
func (b *Batch) Decode(reply any) (*State, []Answer, error) {
	if n, ok := reply.(int64); ok && len(b.Requests) == 1 && len(b.releases) == 1 && (n == int64(OK) || n == passed) {
		return nil, []Answer{{b.Requests[0], Reply{Status: OK, Passed: n == passed}}}, nil
	}
	if text, ok := reply.(string); ok && (len(b.Requests) == 1 || len(b.Requests) == 2 && len(b.releases) == 1 && len(b.acquires) == 1) {
		number, standing, _ := strings.Cut(text, " ")
		answer, _ := strconv.ParseInt(number, 10, 64) // neither zero nor the largest number is an answer
		state, err := b.decodeStanding(standing)
		if err != nil {
			return nil, nil, err
		}
		if len(b.Requests) == 2 {
			return state, []Answer{{b.releases[0], Reply{Status: OK, State: state}}, {b.acquires[0], decodeNumber(b.acquires[0], answer, state)}}, nil
		}
		return state, []Answer{{b.Requests[0], decodeNumber(b.Requests[0], answer, state)}}, nil
	}
	raw, _ := reply.([]any)
	r := reader{items: raw}
	state, err := b.decodeStanding(r.text())
	if r.bad {
		return nil, nil, refusal(raw)
	} else if err != nil {
		return nil, nil, err
	}
	raw = r.items
	b.answers = b.answers[:0]
	add := func(requests []*Request, raw []any) {
		for i := range min(len(requests), len(raw)) {
			b.answers = append(b.answers, Answer{requests[i], decodeReply(requests[i], raw[i], state)})
		}
	}
	for _, requests := range [][]*Request{b.releases, b.acquires, b.extends} {
		if len(requests) == 0 || len(raw) == 0 {
			continue
		}
		list, _ := raw[0].([]any)
		if _, failed := raw[0].(string); failed || raw[0] == any(int64(OK)) { // one answer for them all
			for i := range requests {
				add(requests[i:], raw[:1])
			}
		}
		add(requests, list)
		raw = raw[1:]
	}
	if add(b.others, raw); len(b.answers) != len(b.Requests) {
		return nil, nil, errMalformed
	}
	return state, b.answers, nil
}

func (b *Batch) decodeStanding(text string) (*State, error) {
	if text != b.lastStanding || b.lastState == nil {
		b.lastStanding, b.lastState = text, decodeState(text)
	}
	if b.lastState == nil {
		return nil, errMalformed
	}
	return b.lastState, nil
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	clear(b.answers)
	b.answers = b.answers[:0]
	for _, r := range b.Requests {
		if r.Keys != nil {
			b.section[r.Keys.Order] = inNone
		}
	}
	for _, requests := range []*[]*Request{&b.Requests, &b.releases, &b.acquires, &b.extends, &b.others} {
		clear(*requests)
		*requests = (*requests)[:0]
	}
}
