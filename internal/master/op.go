package master

import (
	"crypto/rand"
	"encoding/hex"
	"sync/atomic"
	"time"
)

// A Sink takes each master's one reply to an [Op]. It must not block.
type Sink interface {
	Receive(master int, reply Reply)
}

// An Op is one operation of the protocol. The same Op can go to every master.
type Op struct {
	kind    kind
	args    []any // as go-redis wants them
	keys    int   // the work it brings to a batch
	attempt *Attempt
	made    time.Time
	retry   time.Duration // how long a release is sent again
	sink    Sink          // may be nil
}

// A kind is the name of a function in the Lua files.
type kind string

const (
	opAcquire kind = "acquire"
	opConfirm kind = "confirm"
	opExtend  kind = "extend"
	opRelease kind = "release"
	opRetire  kind = "retire"
	opYield   kind = "yield"
	opPeek    kind = "peek"
	opLeave   kind = "leave"
	opInspect kind = "inspect"
	opHello   kind = "hello"
	opSurvey  kind = "survey"
	opAdmit   kind = "admit"
)

// To sets where the replies go.
func (op *Op) To(sink Sink) *Op {
	op.sink = sink
	return op
}

func (op *Op) answer(master int, reply Reply) {
	if op.sink != nil {
		op.sink.Receive(master, reply)
	}
}

// The ttl and the ticket of an acquire.
func (op *Op) ttl() any    { return op.args[3] }
func (op *Op) ticket() any { return op.args[5] }

func (op *Op) frees() bool { return op.kind == opRelease || op.kind == opRetire || op.kind == opYield }

// Keys are lock names, ready to be sent.
type Keys struct {
	keys     []any
	counters []any
	// Operations with the same order reach a master one after another. Taking
	// it from the first name keeps each attempt's operations in order, and
	// keeps a name's next attempt from overtaking the release before it.
	order int
}

// NewKeys prepares one or more names.
func NewKeys(prefix string, names []string) Keys {
	n := len(names)
	both := make([]any, 2*n)
	for i, name := range names {
		both[i], both[n+i] = prefix+name, Counter(name)
	}
	return Keys{keys: both[:n], counters: both[n:], order: Counter(names[0])}
}

// An Attempt is one try at a set of names, and the lease that it may become.
type Attempt struct {
	Keys
	id, owner any

	// Sets of masters, by index.
	sent    atomic.Uint32 // may have been given the keys
	voted   atomic.Uint32 // answered the acquire with a vote
	refused atomic.Uint32 // answered the acquire without setting them

	renewed atomic.Bool
	ended   atomic.Bool
}

// NewAttempt returns an attempt with a new random id. An id that served twice
// would let a late release delete the keys of a later attempt.
func NewAttempt(keys Keys, owner string) *Attempt {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	return &Attempt{Keys: keys, id: hex.EncodeToString(id[:]), owner: owner}
}

// note keeps what a master answered to the acquire, which tells what is left to undo there.
func (a *Attempt) note(master uint32, status Status) {
	switch status {
	case Voted:
		a.voted.Or(master)
	case Held, Queued, SitsOut:
		a.refused.Or(master)
	}
}

// Acquire asks for a vote. A waiter that is refused joins the queue with its
// ticket, which is empty for a caller that will not wait.
func (a *Attempt) Acquire(ttl time.Duration, ticket string) *Op {
	return a.op(opAcquire, true, a.id, ttl.Milliseconds(), a.owner, ticket)
}

// Confirm raises the counters to token, if the keys are still the attempt's.
func (a *Attempt) Confirm(token int64) *Op { return a.op(opConfirm, true, a.id, token, a.owner) }

// Extend lengthens the keys, and sets those again that are absent.
func (a *Attempt) Extend(ttl time.Duration, token int64) *Op {
	a.renewed.Store(true)
	return a.op(opExtend, false, a.id, ttl.Milliseconds(), token, a.owner)
}

// Release deletes the keys and takes ticket out of the queue. A master that
// does not answer is asked again for up to ttl.
func (a *Attempt) Release(ttl time.Duration, ticket string) *Op {
	if a.renewed.Load() {
		return a.end(opRetire, ttl, ticket)
	}
	return a.end(opRelease, ttl, ticket)
}

// Yield is Release for an attempt that failed. It leaves ticket in the queue.
func (a *Attempt) Yield(ttl time.Duration, ticket string) *Op { return a.end(opYield, ttl, ticket) }

func (a *Attempt) end(k kind, ttl time.Duration, ticket string) *Op {
	a.ended.Store(true)
	op := a.op(k, false, a.id, ticket)
	op.retry = ttl
	return op
}

// Peek joins each name's queue and asks which names ticket could take now.
func (k Keys) Peek(ticket string) *Op { return (&Attempt{Keys: k}).op(opPeek, false, ticket) }

// Leave takes ticket out of each name's queue.
func (k Keys) Leave(ticket string) *Op { return (&Attempt{Keys: k}).op(opLeave, false, ticket) }

// Inspect asks who holds the first name.
func (k Keys) Inspect() *Op { return (&Attempt{Keys: k}).op(opInspect, false) }

// Hello asks only for the master's [State].
func Hello() *Op { return newOp(opHello, 0) }

// Survey asks for the highest counter or floor, and the clock in microseconds.
func Survey() *Op { return newOp(opSurvey, 0) }

// Admit lets a master vote again, if it still sits out since the given time.
func Admit(since, floor int64, longest time.Duration) *Op {
	return newOp(opAdmit, 0, since, floor, longest.Milliseconds())
}

func (a *Attempt) op(k kind, withCounters bool, fields ...any) *Op {
	more := len(a.keys)
	if withCounters {
		more *= 2
	}
	op := newOp(k, more, fields...)
	op.attempt, op.keys = a, len(a.keys)
	op.args = append(op.args, a.keys...)
	if withCounters {
		op.args = append(op.args, a.counters...)
	}
	return op
}

// newOp leaves room for more arguments after the fields.
func newOp(k kind, more int, fields ...any) *Op {
	count := len(fields) + more
	args := append(make([]any, 0, 2+count), string(k), count)
	return &Op{kind: k, args: append(args, fields...), keys: 1, made: time.Now()}
}
