package sim

import (
	"errors"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/protocol"
)

// A caller is one goroutine of a user's program. It does one job after another.
type caller struct {
	*client
	own     string // a name that few others want
	current protocol.Operation
	retired bool
}

func (c *client) newCaller() *caller {
	k := &caller{client: c, own: lockName(c.w.names + len(c.callers) + c.index%2*c.w.callers*15/16)}
	c.callers = append(c.callers, k)
	c.w.busy++
	return k
}

func (k *caller) retire() {
	if !k.retired {
		k.retired = true
		k.w.busy--
	}
}

// rest comes between jobs.
func (k *caller) rest() {
	if w := k.w; w.crowd {
		k.after(0, k.work)
	} else {
		k.after(w.spread(w.latency/8, 16*w.latency), k.work)
	}
}

// backOff follows a job that failed.
func (k *caller) backOff(err error) {
	if w := k.w; errors.Is(err, protocol.ErrHeld) && !w.crowd {
		k.rest()
	} else {
		k.after(w.spread(4*w.latency, w.maxTTL/2), k.work)
	}
}

func (k *caller) work() {
	switch w := k.w; {
	case w.healing || k.closed:
		k.retire()
	case w.crowd && w.chance(0.99):
		k.lockOwn()
	default:
		pick(w.dice, w.jobs...)(k)
	}
}

// await starts an operation, and gives then its error. After patience, unless that is 0, the caller gives up.
func (k *caller) await(patience time.Duration, start func(protocol.Caller) protocol.Operation, then func(err error, gaveUp bool)) {
	var op protocol.Operation
	gaveUp := false
	op = start(wake(func() {
		_, err := op.Result()
		k.current = nil
		then(err, gaveUp)
	}))
	if k.current = op; patience > 0 {
		k.after(patience, func() {
			if over, _ := op.Result(); !over {
				gaveUp = true
				k.w.reach(callerGaveUp)
				op.Cancel()
			}
		})
	}
}

// A holder is one call for a lease, and then the user of that lease.
type holder struct {
	*caller
	protocol.Request
	lease   *protocol.Lease
	record  int // in the history
	settled bool
	ranOut  bool // while its client was paused
}

// waiting is the workload of a call that waits.
const waiting = "wait"

// acquire goes on with granted, or else with refused.
func (k *caller) acquire(r protocol.Request, patience time.Duration, granted func(*holder), refused func(error)) {
	w := k.w
	h := &holder{caller: k, Request: r}
	h.Owner, h.Holder = k.owner, h
	record := history.Acquire{Client: k.index, Names: r.Names, Permits: r.Permits, Call: w.now}
	if r.Wait {
		record.Workload = waiting
	}
	w.want(r)
	var a *protocol.Acquire
	k.await(patience, func(caller protocol.Caller) protocol.Operation {
		a = k.core.Acquire(&h.Request, caller)
		return a
	}, func(err error, gaveUp bool) {
		if record.Return = w.now; err != nil {
			record.Outcome = history.Refused
			w.recordRefusal(record, err, gaveUp)
			refused(err)
			return
		}
		h.lease, h.record = a.Lease, len(w.history.Acquires)
		record.Outcome, record.Token, record.Permit = history.OK, fencing.Token(a.Lease.Token), a.Lease.Permit
		w.history.Acquires = append(w.history.Acquires, record)
		w.observeGrant(h)
		granted(h)
	})
}

// End implements [protocol.Holder].
func (h *holder) End(cause error) {
	if h.lease != nil {
		h.w.observeEnd(h, cause)
	}
}

func (h *holder) validUntil() time.Duration { return h.trueTime(h.lease.Until()) }

// settle records how long the lease was valid, once nothing can change that.
func (h *holder) settle() {
	if !h.settled && h.lease != nil {
		h.settled = true
		h.w.history.Acquires[h.record].Until = h.validUntil()
	}
}

func (h *holder) release(then func()) {
	w := h.w
	w.tryRival(h)
	var r *protocol.Release
	var patience time.Duration
	if w.chance(0.02) {
		patience = w.between(1, 2*w.latency)
	}
	h.await(patience, func(caller protocol.Caller) protocol.Operation {
		r = h.lease.Release(caller)
		h.settle()
		return r
	}, func(err error, gaveUp bool) {
		w.expectSuccess(h.Names[0], "a release", err, gaveUp)
		then()
	})
}

// close is a client's Close. The process lives on for as long as its holders work.
func (c *client) close() {
	c.closed = true
	c.core.Close()
	for _, k := range c.callers {
		if k.current != nil {
			k.current.Cancel()
		}
	}
}
