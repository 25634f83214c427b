package sim

import (
	"strconv"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/protocol"
)

// waiting is the workload of a call that waits.
const waiting = "wait"

// A holder is one call for a lease, and then the user of that lease.
type holder struct {
	*caller
	protocol.Request
	adopts  string
	excused bool // it may fail with no fault

	lease   *protocol.Lease
	record  int           // in the history
	held    time.Duration // until when its min hold surely lasts
	settled bool
	ranOut  bool // while its client was paused
}

func (k *caller) newHolder(r protocol.Request) *holder {
	w := k.w
	h := &holder{caller: k, Request: r, excused: r.Shared && w.format1}
	if h.Owner, h.Holder = k.owner, h; !w.sameOwner {
		w.holders++
		h.Owner += "/" + strconv.Itoa(w.holders)
	}
	return h
}

// acquire goes on with granted, or else with refused.
func (k *caller) acquire(r protocol.Request, patience time.Duration, granted func(*holder), refused func(error)) {
	h := k.newHolder(r)
	h.call(patience, func(caller protocol.Caller) *protocol.Acquire { return k.core.Acquire(&h.Request, caller) }, granted, refused)
}

func (h *holder) call(patience time.Duration, start func(protocol.Caller) *protocol.Acquire, granted func(*holder), refused func(error)) {
	w, began := h.w, h.w.now
	w.want(h.Request)
	var a *protocol.Acquire
	h.await(patience, func(caller protocol.Caller) protocol.Operation {
		a = start(caller)
		return a
	}, func(err error, gaveUp bool) {
		h.record = len(w.history.Acquires)
		w.history.Acquires = append(w.history.Acquires, history.Acquire{
			Client: h.index, Names: h.Names, Permits: h.Permits, Shared: h.Shared, Adopts: h.adopts,
			Call: began, Return: w.now, Outcome: history.Refused,
		})
		record := &w.history.Acquires[h.record]
		if h.Wait {
			record.Workload = waiting
		}
		if err != nil {
			w.observeRefusal(h, err, gaveUp)
			refused(err)
			return
		}
		h.lease = a.Lease
		record.Outcome, record.Token, record.Permit = history.OK, fencing.Token(a.Lease.Token), a.Lease.Permit
		if h.MinHold > 0 { // counted as a TTL is, from the request
			h.held = h.trueTime(h.lease.Until().Add(clock.Validity(h.MinHold, w.driftFactor) - clock.Validity(h.TTL, w.driftFactor)))
			w.mayLinger(h)
		}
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

// settle records for how long the lease kept others out, once nothing can change that.
func (h *holder) settle() {
	if !h.settled && h.lease != nil {
		h.settled = true
		h.w.history.Acquires[h.record].Until = max(h.validUntil(), h.held)
	}
}

func (h *holder) release(then func()) {
	w := h.w
	w.tryRival(h)
	var patience time.Duration
	if w.chance(0.02) {
		patience = w.between(1, 2*w.latency)
	}
	var r *protocol.Release
	inTime := h.isValid() && h.lease.Cause == nil && h.validUntil()-w.now > h.TTL/10
	h.await(patience, func(caller protocol.Caller) protocol.Operation {
		r = h.lease.Release(caller)
		h.settle()
		return r
	}, func(err error, gaveUp bool) {
		if err == nil && inTime {
			err = r.Loss
		}
		w.expectSuccess(h.Names[0], "a release", err, gaveUp)
		then()
	})
}
