package wire

import (
	"strconv"
	"time"

	"github.com/redfence/redfence/quorum"
)

// A Request is one operation on a master. The same one can go to every master.
type Request struct {
	Kind    Kind
	Work    int           // what it adds to a batch, in keys
	Keys    *Keys         // nil unless it is about names
	Attempt *Attempt      // nil unless it is an attempt's
	Resend  time.Duration // how long a master that does not answer is asked again
	Expires time.Time     // when that ends, in the copy that is sent again
	Sink    Sink          // may be nil

	Withdraws bool // see [Attempt.Withdraw]

	args []any // as go-redis wants them
}

// A Sink takes each master's one reply to a [Request].
type Sink interface {
	Receive(master int, reply Reply)
}

// A Kind is the name of a function in the Lua files.
type Kind string

// The kinds of request.
const (
	KindAcquire   Kind = "acquire"
	KindConfirm   Kind = "confirm"
	KindExtend    Kind = "extend"
	KindRelease   Kind = "release"
	KindRetire    Kind = "retire"
	KindYield     Kind = "yield"
	KindPeek      Kind = "peek"
	KindVacancies Kind = "vacancies"
	KindLeave     Kind = "leave"
	KindDoze      Kind = "doze"
	KindWatch     Kind = "watch"
	KindInspect   Kind = "inspect"
	KindScan      Kind = "scan"
	KindHello     Kind = "hello"
	KindSurvey    Kind = "survey"
	KindAdmit     Kind = "admit"
	KindAdopt     Kind = "adopt"
	KindDisown    Kind = "disown"
	KindLinger    Kind = "linger"
	KindReread    Kind = "reread"
	KindClaim     Kind = "claim"
	KindFence     Kind = "fence"
	KindPut       Kind = "put"
	KindUpgrade   Kind = "upgrade"
	KindRegroup   Kind = "regroup"
)

// Votes reports whether the request asks for a vote.
func (r *Request) Votes() bool { return r.Kind == KindAcquire || r.Kind == KindAdopt }

// Frees reports whether the request ends an attempt.
func (r *Request) Frees() bool {
	return r.Kind == KindRelease || r.Kind == KindRetire || r.Kind == KindLinger || r.Undoes()
}

// Undoes reports whether the request ends an attempt that failed.
func (r *Request) Undoes() bool { return r.Kind == KindYield || r.Kind == KindDisown }

// Keys are lock names, ready to be sent.
type Keys struct {
	// Requests with the same Order reach a master one after another. Taking
	// it from the first name keeps each attempt's requests in order, and
	// keeps a name's next attempt from overtaking the release before it.
	Order int

	keys, counters []any
	gate           any // the key under which a permit's semaphore queues its waiters, or ""
}

// NewKeys prepares one or more names.
func NewKeys(prefix string, names ...string) Keys {
	n := len(names)
	both := make([]any, 2*n)
	for i, name := range names {
		both[i], both[n+i] = prefix+name, Counter(name)
	}
	return Keys{Order: both[n].(int), keys: both[:n], counters: both[n:], gate: ""}
}

// PermitKeys prepares one permit of a semaphore.
func PermitKeys(prefix, name string, permit int) Keys {
	k := NewKeys(prefix, Permit(name, permit))
	k.gate = prefix + Permits(name)
	return k
}

// An Attempt is one try at a set of names, and the lease that it may become.
type Attempt struct {
	Keys
	// At is how far the attempt has got on each master. Only that master's outbox uses it.
	At [quorum.MaxVoters]Standing

	id, owner       any
	shared, renewed bool
}

// A Standing is a set of facts about an attempt on one master.
type Standing uint8

// The facts in a [Standing].
const (
	Sent       Standing = 1 << iota // it may have been given the keys
	GotVote                         // it answered the Acquire with a vote
	TurnedDown                      // it answered the Acquire as a voter, without setting them
	Ended                           // the release is on its way
	Withdrawn                       // and nobody wants the vote
)

// NewAttempt returns an attempt that has not been sent.
func NewAttempt(keys Keys, id, owner string) *Attempt {
	return &Attempt{Keys: keys, id: id, owner: owner, shared: IsReader(id)}
}

// ID returns the attempt's id.
func (a *Attempt) ID() string { return a.id.(string) }

// Found returns an attempt whose key was found on a master.
func Found(keys Keys, id string) *Attempt {
	a := &Attempt{Keys: keys, id: id, renewed: true}
	for i := range a.At {
		a.At[i] = Sent
	}
	return a
}

// Acquire asks for a vote. A waiter that is refused joins the queue with its
// ticket, which is empty for a caller that will not wait. For a permit, vacant
// says that [Keys.Vacancies] has let the caller pass the semaphore's queue.
func (a *Attempt) Acquire(ttl time.Duration, ticket string, vacant bool) *Request {
	gate := a.gate
	if vacant {
		gate = a.keys[0] // it minds the permit's own queue alone, and joins none
	}
	return a.request(KindAcquire, true, a.id, ttl.Milliseconds(), a.owner, ticket, gate)
}

const acquireWanted = "acquire_wanted"

// Contended marks an Acquire that is likely to meet a holder or a queue, which spares the master a first glance.
func (r *Request) Contended() *Request {
	r.args[0] = acquireWanted
	return r
}

// Adopt asks for a vote in the place of the giver's attempt, whose handle is then spent for spentTTL.
func (a *Attempt) Adopt(ttl time.Duration, giver string, spentTTL time.Duration) *Request {
	return a.request(KindAdopt, true, a.id, ttl.Milliseconds(), a.owner, giver, spentTTL.Milliseconds())
}

// The fields of an Acquire, and of an Extend.
func (r *Request) ttl() any    { return r.args[3] }
func (r *Request) token() any  { return r.args[4] }
func (r *Request) ticket() any { return r.args[5] }
func (r *Request) gate() any   { return r.args[6] }

// Confirm raises the counters to token, if the keys are still the attempt's.
func (a *Attempt) Confirm(token int64) *Request {
	return a.request(KindConfirm, true, a.id, token, a.owner)
}

// Extend lengthens the keys, and sets those again that are absent.
func (a *Attempt) Extend(ttl time.Duration, token int64) *Request {
	a.renewed = true
	return a.request(KindExtend, false, a.id, ttl.Milliseconds(), strconv.FormatInt(token, 10), a.owner)
}

// Release deletes the keys and takes ticket out of the queue. A master that
// does not answer is asked again for up to ttl.
func (a *Attempt) Release(ttl time.Duration, ticket string) *Request {
	if a.renewed {
		return a.end(KindRetire, ttl, ticket)
	}
	return a.end(KindRelease, ttl, ticket)
}

// Withdraw is Release for an attempt whose caller has gone, so that its Acquire need not be sent.
func (a *Attempt) Withdraw(ttl time.Duration, ticket string) *Request {
	r := a.Release(ttl, ticket)
	r.Withdraws = true
	return r
}

// Yield is Release for an attempt that failed. It leaves ticket in the queue.
func (a *Attempt) Yield(ttl time.Duration, ticket string) *Request {
	return a.end(KindYield, ttl, ticket)
}

// Linger is Release for keys that have to stay for some time.
func (a *Attempt) Linger(stay time.Duration, ticket string) *Request {
	r := a.request(KindLinger, false, a.id, ticket, a.gate, stay.Milliseconds())
	r.Resend = stay
	return r
}

// Disown is Yield for an adoption. It puts the giver's keys back.
func (a *Attempt) Disown(ttl time.Duration, giver Value) *Request {
	r := a.request(KindDisown, false, a.id, giver.String())
	r.Resend = ttl
	return r
}

func (a *Attempt) end(kind Kind, ttl time.Duration, ticket string) *Request {
	r := a.request(kind, false, a.id, ticket, a.gate)
	r.Resend = ttl
	return r
}

func (a *Attempt) request(kind Kind, withCounters bool, fields ...any) *Request {
	r := a.Keys.request(kind, withCounters, fields...)
	r.Attempt = a
	return r
}

// Peek joins each name's queue and asks which names ticket could take now.
func (k *Keys) Peek(ticket string) *Request { return k.request(KindPeek, false, ticket) }

// Vacancies asks for up to want permits that ticket may take, of the semaphore
// whose permit this is. It looks from that one on. Where there is none, or if it
// has had to wait, ticket joins the semaphore's queue.
func (k *Keys) Vacancies(ticket string, permits, want int, waited bool) *Request {
	return k.request(KindVacancies, false, ticket, k.gate, permits, want, flag(waited))
}

// Leave takes ticket out of each name's queue, and out of their semaphore's.
func (k *Keys) Leave(ticket string) *Request {
	return k.request(KindLeave, false, ticket, k.gate, flag(false))
}

// Served is Leave for a waiter that got the one permit that it was told of.
func (k *Keys) Served(ticket string) *Request {
	return k.request(KindLeave, false, ticket, k.gate, flag(true))
}

// Doze asks whether ticket is so far back that it may sleep until it is roused.
// The answer is the longest nap and the holder's time left, in milliseconds.
func (k *Keys) Doze(ticket string) *Request { return k.request(KindDoze, false, ticket, k.gate) }

// Watch is Doze for a client that wants to know when the one name no longer has
// that attempt's key, or with an empty attempt when it is taken.
func (k *Keys) Watch(client uint64, attempt string) *Request {
	return k.request(KindWatch, false, RollCall(client), attempt)
}

// Inspect asks who holds the one name, and that many of its permits. With
// anyway, a master that sits out answers too.
func (k *Keys) Inspect(permits int, anyway bool) *Request {
	return k.request(KindInspect, false, flag(anyway), permits)
}

// Only returns one of the names.
func (k *Keys) Only(i int) Keys {
	return Keys{Order: k.Order, keys: k.keys[i : i+1], counters: k.counters[i : i+1], gate: k.gate}
}

func (k *Keys) request(kind Kind, withCounters bool, fields ...any) *Request {
	more := len(k.keys)
	if withCounters {
		more *= 2
	}
	r := newRequest(kind, more, fields...)
	r.Keys, r.Work = k, len(k.keys)
	r.args = append(r.args, k.keys...)
	if withCounters {
		r.args = append(r.args, k.counters...)
	}
	return r
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// newRequest leaves room for more arguments after the fields.
func newRequest(kind Kind, more int, fields ...any) *Request {
	count := len(fields) + more
	args := append(make([]any, 0, 2+count), string(kind), count)
	return &Request{Kind: kind, Work: 1, args: append(args, fields...)}
}
