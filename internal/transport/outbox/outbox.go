// Package outbox decides what is sent to one master, and in which order. It has
// no I/O and no clock, so the simulator runs it as the transport does.
package outbox

import (
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

const (
	// maxQueue bounds the requests that wait for the master.
	maxQueue = 1 << 18
	// A batch holds up every other client of the master while it runs.
	maxBatchWork = 1000

	// A master that never got an Acquire can still be given its key, by a
	// catch-up. That takes a master that is back, which a probe soon finds.
	copyWindow = 5 * maxProbeDelay

	// The first probe after a failure leaves at once, since one broken
	// connection says little about the server. Later ones back off.
	firstProbeDelay = 10 * time.Millisecond
	maxProbeDelay   = 100 * time.Millisecond
)

var (
	errBacklog = errors.New("is too far behind with this client's requests")
	errEnded   = errors.New("the attempt has ended")
)

// An Outbox holds what waits for one master. After a failed call it turns
// requests away, until a call succeeds: its owner sends empty batches as probes.
type Outbox struct {
	master  int
	timeout time.Duration
	// Stance goes with each batch. The owner keeps it up to date.
	Stance wire.Stance

	queue []entry
	// resend waits for the master's return. A request that timed out on a
	// frozen server still runs when it thaws, and must then be undone.
	resend []entry
	// repeated are the unanswered requests that may have run once already.
	repeated map[*wire.Request]bool

	busy       [wire.Counters]bool // the orders in flight
	flying     int                 // requests about names
	err        error
	probeDelay time.Duration
}

type entry struct {
	*wire.Request
	made time.Time
}

// New returns the outbox of a master that has timeout to answer.
func New(master int, timeout time.Duration) *Outbox { return &Outbox{master: master, timeout: timeout} }

// Err returns why the master is being skipped, or nil.
func (o *Outbox) Err() error { return o.err }

// Waiting reports whether there is something for [Outbox.Fill].
func (o *Outbox) Waiting() bool { return len(o.queue) > 0 }

// Drained reports whether every request about names has its answer, and no
// release is left to send again to a master that may have granted.
func (o *Outbox) Drained() bool {
	return o.flying == 0 && !slices.ContainsFunc(o.queue, func(e entry) bool { return e.Keys != nil }) &&
		!slices.ContainsFunc(o.resend, func(e entry) bool { return e.Attempt.At[o.master]&wire.Sent != 0 })
}

// Push queues a request. If it turns it away, it adds the answer to refused.
func (o *Outbox) Push(now time.Time, r *wire.Request, refused []wire.Answer) []wire.Answer {
	if r.Frees() {
		r.Attempt.At[o.master] |= wire.Ended
	}
	if r.Withdraws {
		r.Attempt.At[o.master] |= wire.Withdrawn
	}
	switch e := (entry{r, now}); {
	case o.err != nil:
		return append(refused, o.turnAway(e, o.err))
	case len(o.queue) >= maxQueue:
		return append(refused, o.turnAway(e, errBacklog))
	default:
		o.queue = append(o.queue, e)
		return refused
	}
}

// turnAway answers a request without the master, and keeps it if it has to be sent again.
func (o *Outbox) turnAway(e entry, err error) wire.Answer {
	delete(o.repeated, e.Request)
	answer := wire.Answer{Request: e.Request, Reply: wire.Failure(err)}
	if !e.Frees() {
		return answer
	}
	resend := e.Resend
	if e.Attempt.At[o.master]&wire.Sent == 0 && o.err != nil {
		answer.Reply, resend = wire.Reply{Status: wire.Refused}, min(resend, copyWindow)
	}
	if len(o.resend) < maxQueue && !o.nothingToUndo(e.Request) {
		again := *e.Request
		if again.Sink = nil; again.Expires.IsZero() {
			again.Expires = e.made.Add(resend)
		}
		o.resend = append(o.resend, entry{&again, e.made})
	}
	return answer
}

// Fill moves requests to an empty batch, and answers those that are not worth
// sending. One stays behind while an earlier one of its order is in flight: a
// release that overtook its acquire would leave the key for a whole TTL.
func (o *Outbox) Fill(now time.Time, b *wire.Batch) (skipped []wire.Answer) {
	var behind []entry
	b.Stance = o.Stance
	work, taken := 0, 0
	for _, e := range o.queue {
		if work >= maxBatchWork {
			break
		}
		taken++
		if e.Keys != nil && o.busy[e.Keys.Order] {
			behind = append(behind, e)
		} else if reply := o.shortcut(now, e); reply.Status != wire.Pending {
			delete(o.repeated, e.Request)
			skipped = append(skipped, wire.Answer{Request: e.Request, Reply: reply})
		} else {
			if e.Attempt != nil && !e.Frees() {
				e.Attempt.At[o.master] |= wire.Sent
			}
			b.Requests = append(b.Requests, e.Request)
			work += e.Work
		}
	}
	o.mark(b, true)
	b.Arrange(o.master)

	rest := taken - len(behind)
	clear(o.queue[:rest])
	copy(o.queue[rest:], behind)
	if rest == len(o.queue) {
		o.queue = o.queue[:0]
	} else {
		o.queue = o.queue[rest:]
	}
	return skipped
}

func (o *Outbox) shortcut(now time.Time, e entry) wire.Reply {
	switch {
	case e.Frees():
		if o.nothingToUndo(e.Request) {
			return wire.Reply{Status: wire.Refused}
		}
	case e.Kind == wire.KindExtend && e.Attempt.At[o.master]&wire.Ended != 0,
		e.Votes() && e.Attempt.At[o.master]&wire.Withdrawn != 0:
		return wire.Failure(errEnded)
	case now.Sub(e.made) > o.timeout:
		return wire.Failure(errBacklog)
	}
	return wire.Reply{}
}

func (o *Outbox) nothingToUndo(r *wire.Request) bool {
	at := r.Attempt.At[o.master]
	return r.Undoes() && (at&wire.Sent == 0 || at&wire.TurnedDown != 0)
}

func (o *Outbox) mark(b *wire.Batch, busy bool) {
	for _, r := range b.Requests {
		if r.Keys == nil {
			continue
		}
		if o.busy[r.Keys.Order] = busy; busy {
			o.flying++
		} else {
			o.flying--
		}
	}
}

// Answered notes the master's answers to a batch.
func (o *Outbox) Answered(now time.Time, b *wire.Batch, answers []wire.Answer) {
	o.mark(b, false)
	o.discount(answers)
	for _, a := range answers {
		switch status := a.Reply.Status; {
		case !a.Request.Votes() || status == wire.Failed || status == wire.SitsOut:
		case status == wire.Voted:
			a.Request.Attempt.At[o.master] |= wire.GotVote
		default:
			a.Request.Attempt.At[o.master] |= wire.TurnedDown
		}
	}
	if o.err = nil; len(b.Requests) > 0 {
		o.probeDelay = 0 // a master that bears probes but no work is not hammered
	}
	if len(o.resend) > 0 {
		o.dropExpired(now)
		o.queue, o.resend = append(o.queue, o.resend...), nil
	}
}

// Failed answers a batch that got no reply, and all that waited behind it.
func (o *Outbox) Failed(now time.Time, b *wire.Batch, err error) []wire.Answer {
	o.mark(b, false)
	o.err = err
	answers := make([]wire.Answer, 0, len(b.Requests)+len(o.queue))
	for _, r := range b.Requests {
		answers = append(answers, o.turnAway(entry{r, now}, err))
	}
	for _, e := range o.queue {
		answers = append(answers, o.turnAway(e, err))
	}
	o.queue = nil
	o.dropExpired(now)
	return answers
}

// NextProbe returns how long to wait before the next probe of a failing master.
func (o *Outbox) NextProbe() time.Duration {
	delay := o.probeDelay
	o.probeDelay = min(max(2*delay, firstProbeDelay), maxProbeDelay)
	return delay
}

// dropExpired forgets the releases whose keys have expired by themselves.
func (o *Outbox) dropExpired(now time.Time) {
	o.resend = slices.DeleteFunc(o.resend, func(e entry) bool { return now.After(e.Expires) })
}
