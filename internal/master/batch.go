package master

import (
	"slices"
	"time"
)

// A batch is the operations of one script call.
type batch struct {
	ops     []*Op
	skipped []answer // answered without being sent
	probe   bool
	sent    time.Time

	// After arrange, these follow one another in the call.
	releases, acquires, others []*Op
	section                    [counters]section // the latest that holds each order
}

type section uint8

const (
	inNone section = iota
	inReleases
	inAcquires
	inOthers
)

// arrange gathers the plain releases and the plain acquires, because each kind
// can share its calls inside the script. No operation passes an earlier one on
// the same name. It leaves b.ops alone, which the watchdog may be reading.
func (b *batch) arrange(master uint32) {
	afterSet := false // a set's order stands for its first name only
	for _, op := range b.ops {
		a := op.attempt
		if afterSet = afterSet || op.keys > 1; a == nil || afterSet {
			b.others = append(b.others, op)
			continue
		}
		switch latest := &b.section[a.order]; {
		case op.kind == opRelease && *latest < inReleases && a.voted.Load()&master != 0:
			b.releases, *latest = append(b.releases, op), inReleases
		case op.kind == opAcquire && *latest < inAcquires && b.matchesAcquires(op):
			b.acquires, *latest = append(b.acquires, op), inAcquires
		default:
			b.others, *latest = append(b.others, op), inOthers
		}
	}
}

func (b *batch) matchesAcquires(op *Op) bool {
	return len(b.acquires) == 0 || op.ttl() == b.acquires[0].ttl() && op.attempt.owner == b.acquires[0].attempt.owner
}

// encode returns the script call. The slice is new, since a hook may keep it.
func (b *batch) encode(head []any) []any {
	size := len(head) + 6 + 2*len(b.releases) + 4*len(b.acquires)
	for _, op := range b.others {
		size += len(op.args)
	}
	args := append(make([]any, 0, size), head...)
	column := func(ops []*Op, field func(*Op) any) {
		for _, op := range ops {
			args = append(args, field(op))
		}
	}
	name := func(op *Op) any { return op.attempt.keys[0] }
	attempt := func(op *Op) any { return op.attempt.id }

	if n := len(b.releases); n > 0 {
		args = append(args, "release_each", 2*n)
		column(b.releases, name)
		column(b.releases, attempt)
	}
	if n := len(b.acquires); n > 0 {
		args = append(args, "acquire_each", 2+4*n, b.acquires[0].ttl(), b.acquires[0].attempt.owner)
		column(b.acquires, name)
		column(b.acquires, func(op *Op) any { return op.attempt.counters[0] })
		column(b.acquires, attempt)
		column(b.acquires, (*Op).ticket)
	}
	for _, op := range b.others {
		args = append(args, op.args...)
	}
	return args
}

// decode returns the master's state, and pairs each operation with its reply.
func (b *batch) decode(reply any) (*State, []answer, error) {
	if text, ok := reply.(string); ok && len(b.ops) == 1 {
		r := decodeAlone(text)
		return r.State, []answer{{b.ops[0], r}}, r.Err
	}
	raw, _ := reply.([]any)
	state, err := decodeState(raw)
	if err != nil {
		return nil, nil, err
	}
	raw = raw[headerLen:]
	answers := make([]answer, 0, len(b.ops))
	add := func(ops []*Op, raw []any) {
		for i := range min(len(ops), len(raw)) {
			answers = append(answers, answer{ops[i], decodeReply(raw[i], state)})
		}
	}
	for _, ops := range [][]*Op{b.releases, b.acquires} {
		if len(ops) == 0 || len(raw) == 0 {
			continue
		}
		list, ok := raw[0].([]any)
		if !ok { // one error for them all
			list = slices.Repeat(raw[:1], len(ops))
		}
		add(ops, list)
		raw = raw[1:]
	}
	if add(b.others, raw); len(answers) != len(b.ops) {
		return nil, nil, errMalformed
	}
	return state, answers, nil
}

// reset empties the batch and keeps its memory.
func (b *batch) reset() {
	for _, op := range b.ops {
		if op.attempt != nil {
			b.section[op.attempt.order] = inNone
		}
	}
	for _, ops := range []*[]*Op{&b.ops, &b.releases, &b.acquires, &b.others} {
		clear(*ops)
		*ops = (*ops)[:0]
	}
	b.skipped, b.probe = nil, false
}
