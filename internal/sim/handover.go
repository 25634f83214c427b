package sim

import (
	"strconv"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

func handOverJob(k *caller) {
	w := k.w
	r := pick(w.dice, w.request(w.anyName()), w.request(w.anyName()), w.setRequest(), w.permitRequest())
	r.MinHold, r.AutoRenew = 0, w.chance(0.3)
	k.use(r, func(h *holder, done func()) {
		pick(w.dice, briefly, briefly, briefly, extending)(h, func() {
			h.detach()
			done() // its release has to leave the name taken
		})
	})
}

// A legacy is a lease that has been detached.
type legacy struct {
	handle  string
	name    string        // in the history
	until   time.Duration // the giver's validity
	shared  bool
	certain bool // it has one heir, who comes in good time
}

// detach gives the lease to nobody, to one heir or to rivals, who come in time or late.
func (h *holder) detach() {
	w := h.w
	w.tryRival(h)
	until := h.validUntil()
	handle, err := h.lease.Detach()
	if err != nil {
		return
	}
	l := legacy{handle: handle.String(), name: strconv.Itoa(h.record), until: until, shared: h.Shared}
	w.history.Acquires[h.record].Handle = l.name
	h.settle()
	w.mayLinger(h)
	heirs := pick(w.dice, 1, 1, 1, 2, 2, 3)
	if w.chance(0.05) {
		heirs = 0
	}
	for range heirs {
		delay := w.spread(w.latency/8, pick(w.dice, 4*w.latency, 4*w.latency, 30*w.latency, 2*h.TTL))
		l := l
		l.certain = heirs == 1 && w.now+delay+20*w.latency < until
		w.after(delay, func() {
			if c := w.anyWorker(); c != nil && !w.healing {
				k := c.newCaller()
				c.after(0, func() { k.adopt(l) })
			}
		})
	}
}

func (w *world) anyWorker() *client {
	if len(w.running) > 0 {
		if c := pick(w.dice, w.running...); len(c.callers) > 0 && !c.closed {
			return c
		}
	}
	return nil
}

// adopt is a caller's only job.
func (k *caller) adopt(l legacy) {
	w := k.w
	handle, err := wire.ParseHandle(l.handle)
	if err != nil {
		panic(err)
	}
	if !w.skewed { // the heir's wall clock agrees with the giver's
		handle.Until = k.now().Time.Add(k.rate.local(l.until - w.now))
	}
	r := protocol.Request{Names: handle.Names, Permits: handle.Permits, Shared: l.shared, TTL: w.anyTTL(), RetryInterval: w.maxTTL / 10}
	k.adopting++
	h := k.newHolder(r)
	h.adopts, h.excused = l.name, !l.certain
	h.call(w.anyPatience(), func(caller protocol.Caller) *protocol.Acquire { return k.core.Adopt(&h.Request, handle, caller) }, func(*holder) {
		k.adopting--
		w.reach(adopted)
		briefly(h, func() {
			if w.chance(0.2) {
				h.detach()
			}
			h.release(k.retire)
		})
	}, func(error) {
		k.adopting--
		k.retire()
	})
}
