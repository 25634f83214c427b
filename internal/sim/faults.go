package sim

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/wire"
)

// A fault harms one end of a link, or the link, unless that is harmed already.
type fault = func(w *world, l *link)

// An aim is the kind of request that a fault waits for. It then strikes the
// link that carried one, while the rest of that round is still on its way.
type aim = wire.Kind

// aGrant stands for the moment at which a client is granted a lease.
const aGrant aim = "grant"

var aims = []aim{
	aGrant, aGrant, wire.KindAcquire, wire.KindConfirm, wire.KindExtend, wire.KindExtend, wire.KindRelease,
	wire.KindHello, wire.KindSurvey, wire.KindAdmit, wire.KindClaim, wire.KindFence, wire.KindFence, wire.KindScan, wire.KindPut, wire.KindAdopt,
}

// A storm is the faults of a run.
type storm struct {
	aimed     fault // waits for its aim
	ambush    aim   // the request that one waits for
	aim       aim
	repairs   []func()
	lostState bool
}

func (w *world) planFault() {
	if len(w.faults) == 0 {
		return
	}
	// Faults come in bursts too.
	w.after(pick(w.dice, w.between(0, 3*w.faultEvery), w.between(0, 3*w.faultEvery), w.between(0, 6*w.latency)), func() {
		if w.healing {
			return
		}
		if late := w.storm.aimed; late != nil {
			w.strikeAnywhere(late)
		}
		if w.storm.aimed, w.storm.aim = pick(w.dice, w.faults...), pick(w.dice, w.aims...); w.chance(0.3) {
			w.strikeAnywhere(w.storm.aimed)
			w.storm.aimed = nil
		}
		if s := pick(w.dice, w.servers...); w.chance(0.3) {
			s.old = s.at().Snapshot()
		}
		w.planFault()
	})
}

func (w *world) strikeAnywhere(f fault) {
	if len(w.running) > 0 {
		f(w, pick(w.dice, pick(w.dice, w.running...).links...))
	}
}

// spring strikes if a fault has been waiting for this.
func (w *world) spring(l *link, at aim) {
	if f := w.storm.aimed; f != nil && at == w.storm.aim {
		w.storm.aimed = nil
		w.after(pick(w.dice, 1, w.between(1, 2*w.latency)), func() {
			if !w.healing {
				f(w, l)
			}
		})
	}
}

// harm records a fault, and has it repaired after d or when the faults end.
func (w *world) harm(f history.Fault, d time.Duration, repair func()) {
	i, repaired := len(w.history.Faults), false
	f.Start = w.now
	w.history.Faults = append(w.history.Faults, f)
	w.reach(faultBranch(f.Kind))
	once := func() {
		if !repaired {
			repaired, w.history.Faults[i].End = true, w.now
			repair()
		}
	}
	w.storm.repairs = append(w.storm.repairs, once)
	w.after(d, once)
}

func (w *world) endFaults() {
	w.storm.aimed, w.weather, w.network.weather = nil, weather{}, weather{}
	for _, repair := range w.storm.repairs {
		repair()
	}
}

// anyLength is how long a fault lasts: from less than a round to more than a lease.
func (w *world) anyLength() time.Duration { return w.spread(w.latency, w.maxTTL*3/2) }

func cut(w *world, l *link) {
	b := &barrier{clients: 1 << (l.client.index % 64), servers: 1 << l.server.index, ways: pick(w.dice, outbound, inbound, outbound|inbound), keeps: w.chance(0.3)}
	switch w.IntN(4) {
	case 0:
		b.clients = ^uint64(0)
	case 1:
		b.clients, b.servers = b.clients|w.Uint64(), b.servers|w.Uint64()&w.Uint64()
	case 2:
		b.servers = 1 << pick(w.dice, w.servers...).index
	}
	w.raise(b, w.anyLength()*pick[time.Duration](w.dice, 1, 2))
}

// blind keeps a client from one master for long, so that its leases stand on few.
func blind(w *world, l *link) {
	w.raise(&barrier{clients: 1 << (l.client.index % 64), servers: 1 << l.server.index, ways: outbound}, w.between(w.maxTTL, w.length))
}

func (w *world) raise(b *barrier, length time.Duration) {
	f := history.Fault{Kind: history.Partition, Detail: map[direction]string{outbound: "requests", inbound: "replies", outbound | inbound: "both ways"}[b.ways]}
	for _, s := range w.servers {
		if b.servers>>s.index&1 != 0 {
			f.Masters = append(f.Masters, s.index)
		}
	}
	for _, c := range w.running {
		if b.clients>>(c.index%64)&1 != 0 {
			f.Clients = append(f.Clients, c.index)
		}
	}
	n := &w.network
	b.until, n.cuts = w.now+length, append(n.cuts, b)
	w.harm(f, length, func() { n.cuts = slices.DeleteFunc(n.cuts, func(other *barrier) bool { return other == b }) })
}

func foulWeather(w *world, l *link) {
	w.network.weather = w.newWeather(w.dice, pick(w.dice, 0.05, 0.15, 0.3))
	f := history.Fault{Kind: history.Latency, Masters: []int{l.server.index}, Detail: "and all others: calls are lost, late and repeated"}
	w.harm(f, w.anyLength(), func() { w.network.weather = w.weather })
}

func pauseClient(w *world, l *link) {
	c := l.client
	if c.paused || c.dead {
		return
	}
	f, length, from := history.Fault{Kind: history.PauseClient, Clients: []int{c.index}}, w.anyLength(), w.now
	if w.chance(0.5) { // until about when a lease is over
		c.eachHolder(func(h *holder) { length = max(0, h.validUntil()-w.now) + w.between(0, h.TTL/4) })
	}
	// A shorter sleep than the core can tell from noise comes out of the allowance for drift.
	// An heir reads the wall clock from a [time.Time], which here cannot hold two readings.
	suspended := length > 5*time.Millisecond && c.adopting == 0 && w.chance(0.3)
	if c.paused = true; suspended {
		f.Detail = "its machine is suspended"
	}
	w.harm(f, length, func() {
		if slept := c.rate.local(w.now) - c.rate.local(from); suspended && slept > 5*time.Millisecond {
			c.slept, c.alert = c.slept+slept, w.now+110*time.Millisecond // the core compares its clocks every 100 ms
		}
		c.resume()
	})
}

func killClient(w *world, l *link) {
	if c := l.client; !c.dead && !c.closed && len(c.callers) > 0 {
		c.kill()
		w.harm(history.Fault{Kind: history.KillClient, Clients: []int{c.index}}, w.anyDowntime(), w.startWorker)
	}
}

// closeClient is no fault, but comes like one.
func closeClient(w *world, l *link) {
	if c := l.client; !c.dead && !c.closed && len(c.callers) > 0 {
		c.closed = true
		c.after(0, c.close)
		w.reach(closedClient)
		w.after(w.spread(w.latency, w.maxTTL), c.kill)
		w.after(w.anyDowntime(), w.startWorker)
	}
}
