package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/redfence/redfence/internal/protocol"
)

// A job is one use of the lock. It ends with the caller's rest or backOff.
type job = func(*caller)

func lockName(i int) string { return "lock-" + strconv.Itoa(i) }

func (w *world) anyName() string { return lockName(w.IntN(w.names)) }

// request returns a call for names that waits.
func (w *world) request(names ...string) protocol.Request {
	r := protocol.Request{
		Names: names, TTL: w.anyTTL(), Wait: true, Busy: w.chance(0.5), Shared: w.chance(w.readers),
		RetryInterval: pick(w.dice, w.maxTTL/10, protocol.QueuePoll),
	}
	if w.chance(w.minHolds) {
		r.MinHold = w.spread(4*w.latency, w.maxTTL).Truncate(time.Millisecond)
	}
	return r
}

func (w *world) anyTTL() time.Duration {
	return (w.maxTTL / pick[time.Duration](w.dice, 1, 1, 2, 4)).Truncate(time.Millisecond)
}

// anyPatience is mostly without end.
func (w *world) anyPatience() time.Duration {
	if w.chance(0.8) {
		return 0
	}
	return w.spread(w.latency/2, 2*w.maxTTL)
}

// use takes a lease, works under it, and releases it.
func (k *caller) use(r protocol.Request, work func(h *holder, done func())) {
	k.acquire(r, k.w.anyPatience(), func(h *holder) {
		if k.w.healing { // or the waiters that have piled up could take very long
			h.release(k.rest)
		} else {
			work(h, func() { h.release(k.rest) })
		}
	}, k.backOff)
}

// briefly is work that is nearly always over long before the lease.
func briefly(h *holder, done func()) {
	if w := h.w; w.chance(0.02) {
		toTheEnd(h, done)
	} else {
		h.after(w.spread(w.latency/8, 4*w.latency), done)
	}
}

// toTheEnd is work that takes all of the lease's time, or more.
func toTheEnd(h *holder, done func()) {
	w := h.w
	h.after(max(0, h.validUntil()-w.now+w.between(-w.latency, h.TTL/2)), done)
}

func (k *caller) lockOwn() {
	r := protocol.Request{Names: []string{k.own}, TTL: k.w.maxTTL}
	k.acquire(r, 0, func(h *holder) { h.release(k.rest) }, k.backOff)
}

func lockJob(k *caller) { k.use(k.w.request(k.w.anyName()), briefly) }

func tryJob(k *caller) {
	r := k.w.request(k.w.anyName())
	r.Wait = false
	k.use(r, briefly)
}

func setJob(k *caller) { k.use(k.w.setRequest(), briefly) }

func (w *world) setRequest() protocol.Request {
	names := []string{w.anyName(), w.anyName(), w.anyName()}[w.IntN(2):]
	slices.Sort(names)
	r := w.request(slices.Compact(names)...)
	r.Wait = w.chance(0.7)
	return r
}

func permitJob(k *caller) { k.use(k.w.permitRequest(), briefly) }

func (w *world) permitRequest() protocol.Request {
	r := w.request("pool")
	r.Permits, r.Shared, r.Wait = w.permits, false, w.chance(0.7)
	return r
}

func renewJob(k *caller) {
	w := k.w
	r := w.request(w.anyName())
	if r.AutoRenew = true; r.MinHold == 0 && w.chance(0.1) {
		r.MaxHold = w.between(r.TTL/4, 2*r.TTL)
	}
	k.use(r, func(h *holder, done func()) { h.after(w.spread(r.TTL/8, 2*r.TTL), done) })
}

func extendJob(k *caller) { k.use(k.w.request(k.w.anyName()), extending) }

// extending is work that extends its lease by hand, in time or too late, and for any TTL.
func extending(h *holder, done func()) {
	w := h.w
	h.after(w.spread(w.latency/8, h.TTL), func() {
		ttl := w.anyTTL()
		if w.chance(0.1) {
			ttl = 4 * w.maxTTL // has to be refused
		}
		h.await(w.anyPatience(), func(caller protocol.Caller) protocol.Operation { return h.lease.Extend(ttl, caller) }, func(error, bool) {
			w.mayEcho()
			pick(w.dice, extending, briefly, briefly, toTheEnd)(h, done)
		})
	})
}

// nestJob takes a second name while it holds one. Everyone does so in the same order.
func nestJob(k *caller) {
	w := k.w
	a, b := w.anyName(), w.anyName()
	outer := w.request(min(a, b))
	outer.AutoRenew, outer.TTL = true, w.maxTTL
	k.use(outer, func(_ *holder, done func()) {
		if a == b || k.closed {
			done()
			return
		}
		k.acquire(w.request(max(a, b)), w.anyPatience(), func(inner *holder) {
			briefly(inner, func() { inner.release(done) })
		}, func(error) { done() })
	})
}

// lookJob asks about locks and masters, and mostly goes on to take a lock.
func lookJob(k *caller) {
	w := k.w
	name := w.anyName()
	before := w.holderOf(name)
	// In a calm, a lease that was valid all along has to be seen.
	missed := func(seen bool) bool { return w.climate == calm && before != nil && w.holderOf(name) == before && !seen }
	switch w.IntN(20) {
	case 0:
		k.status(func([]string) { k.rest() })
	case 1:
		var list *protocol.List
		k.await(0, func(caller protocol.Caller) protocol.Operation {
			list = k.core.List(caller)
			return list
		}, func(error, bool) {
			if missed(slices.Contains(list.Names, name)) {
				w.violate(name, "a list lacks a lock that was held")
			}
			k.rest()
		})
	case 2, 3, 4, 5:
		var in *protocol.Inspect
		k.await(0, func(caller protocol.Caller) protocol.Operation {
			in = k.core.Inspect(name, protocol.LockOrPermits, caller)
			return in
		}, func(err error, _ bool) {
			shown := func(s protocol.Shown) bool {
				return !s.Settled || before != nil && int64(s.Token) == before.lease.Token
			}
			if missed(slices.ContainsFunc(in.Holders, shown)) {
				w.violate(name, "Inspect shows %+v (%v) in place of token %d", in.Holders, err, before.lease.Token)
			}
			k.rest()
		})
	case 6, 7:
		k.watch(name, &protocol.Watch{}, 8)
	default:
		lockJob(k)
	}
}

// watch follows a name for some looks. In a calm, a watcher that still waits
// when its patience ends must not have missed a lease that is well under way.
func (k *caller) watch(name string, last *protocol.Watch, looks int) {
	w, began := k.w, k.w.now
	var in *protocol.Inspect
	k.await(w.maxTTL, func(caller protocol.Caller) protocol.Operation {
		in = k.core.Watch(name, last, caller)
		return in
	}, func(_ error, gaveUp bool) {
		if h := w.holderOf(name); gaveUp && w.climate == calm && h != nil && h.Permits == 0 {
			if granted := w.history.Acquires[h.record].Return; granted > began && w.now-granted > 150*time.Millisecond+10*w.latency {
				w.violate(name, "a watcher has not heard of token %d", h.lease.Token)
			}
		}
		if gaveUp || looks == 0 || w.healing || k.closed {
			k.rest()
		} else {
			k.watch(name, last, looks-1)
		}
	})
}

// last is a caller's only job, after the faults.
func (k *caller) last(r protocol.Request, patience time.Duration) {
	r.TTL, r.Wait, r.RetryInterval = k.w.maxTTL, true, protocol.QueuePoll
	k.after(0, func() {
		k.acquire(r, patience, func(h *holder) { h.release(k.retire) }, func(err error) {
			k.w.violate(r.Names[0], "no grant after the faults ended: %v", err)
			k.retire()
		})
	})
}
