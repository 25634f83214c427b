package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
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
	wire.KindHello, wire.KindSurvey, wire.KindAdmit, wire.KindRegroup,
}

// A storm is the faults of a run.
type storm struct {
	aimed   fault // waits for its aim
	aim     aim
	repairs []func()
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
	n, length := &w.network, w.anyLength()*pick[time.Duration](w.dice, 1, 2)
	b.until, n.cuts = w.now+length, append(n.cuts, b)
	w.harm(f, length, func() { n.cuts = slices.DeleteFunc(n.cuts, func(other *barrier) bool { return other == b }) })
}

func foulWeather(w *world, l *link) {
	w.network.weather = w.newWeather(w.dice, pick(w.dice, 0.05, 0.15, 0.3))
	f := history.Fault{Kind: history.Latency, Masters: []int{l.server.index}, Detail: "and all others: calls are lost, late and repeated"}
	w.harm(f, w.anyLength(), func() { w.network.weather = w.weather })
}

func freezeMaster(w *world, l *link) {
	s := l.server
	if s.down || s.frozen {
		return
	}
	s.frozen = true
	w.harm(history.Fault{Kind: history.PauseMaster, Masters: []int{s.index}}, w.anyLength(), func() {
		s.frozen = false
		for _, arrive := range s.backlog {
			w.after(w.between(0, w.latency/8), arrive)
		}
		s.backlog = nil
	})
}

// restart stops a master, which comes back with the given data.
func (w *world) restart(s *server, kind history.FaultKind, data master.Snapshot, downtime time.Duration) {
	if s.down || s.frozen || kind.LosesState() && !w.mayLoseState(s) {
		return
	}
	s.down = true
	s.at().Start(w.Uint64(), data)
	w.harm(w.masterFault(kind, s), downtime, func() {
		s.down = false
		if s.at().Start(w.Uint64(), s.Snapshot()); w.echoing && w.chance(0.5) {
			w.after(w.spread(w.latency/8, 8*w.latency), func() { s.replay(pick(w.dice, w.aims...)) })
		}
	})
}

// masterFault describes a fault whose harm to the master's state is done.
func (w *world) masterFault(kind history.FaultKind, s *server) history.Fault {
	f := history.Fault{Kind: kind, Masters: []int{s.index}}
	for _, other := range w.servers {
		if other.knowsOfGrant() {
			f.Remember = append(f.Remember, other.index)
		} else {
			f.Unaware = append(f.Unaware, other.index)
		}
	}
	return f
}

func (w *world) anyDowntime() time.Duration { return w.spread(w.latency/8, w.maxTTL/2) }

func restartWithData(w *world, l *link) {
	w.restart(l.server, history.Kill, l.server.at().Snapshot(), w.anyDowntime())
}

func restartEmpty(w *world, l *link) {
	w.restart(l.server, history.RestartEmpty, master.Snapshot{}, w.anyDowntime())
}

func restartOld(w *world, l *link) {
	if !w.trusted { // that is what is trusted
		w.restart(l.server, history.RestartOld, l.server.old, w.anyDowntime())
	}
}

func flush(w *world, l *link) {
	if s := l.server; !s.down && !s.frozen {
		s.Flush()
		w.harm(w.masterFault(history.Flush, s), 0, func() {})
	}
}

func majorityDown(w *world, l *link) {
	if w.chance(0.7) { // each costs a max TTL with no grants
		return
	}
	for _, i := range w.Perm(len(l.client.links))[:quorum.Majority(len(l.client.links))] {
		pick(w.dice, restartWithData, restartEmpty, restartEmpty, restartOld)(w, l.client.links[i])
	}
}

func stepClock(w *world, l *link) {
	s, step := l.server, w.spread(w.latency, 2*w.maxTTL)*pick[time.Duration](w.dice, -1, 1, 1)
	s.step += step
	w.harm(history.Fault{Kind: history.ClockStep, Masters: []int{s.index}, Step: step}, w.anyLength(), func() { s.step -= step })
}

// dropKeys deletes a master's locks, and sometimes those of all.
func dropKeys(w *world, l *link) {
	f := history.Fault{Kind: history.ClockStep, Detail: "its locks vanish, as they would if it stepped far ahead"}
	for _, s := range pick(w.dice, []*server{l.server}, w.servers) {
		f.Masters = append(f.Masters, s.index)
		for _, key := range s.at().Keys() {
			if !strings.HasPrefix(key, w.prefix+wire.Reserved) {
				s.Delete(key)
			}
		}
	}
	w.harm(f, 0, func() {})
}

func breakLock(w *world, l *link) {
	c := l.client
	c.after(0, func() {
		var b *protocol.Break
		b = c.core.Break(w.anyName(), 0, wake(func() {
			if b.Broken != nil {
				w.reach(brokenLock)
			}
		}))
	})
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
	suspended := length > 5*time.Millisecond && w.chance(0.3)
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
