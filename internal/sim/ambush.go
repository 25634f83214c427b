package sim

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// An ambush stretches one round over a whole restart and catch-up: some of its
// requests are held up or lost, and a master restarts meanwhile. Faults that
// come by chance hardly ever do that.

func setAmbush(w *world, _ *link) {
	w.storm.ambush = pick(w.dice, wire.KindAcquire, wire.KindAcquire, wire.KindConfirm, wire.KindExtend, wire.KindExtend, wire.KindAdopt)
}

// mayAmbush is told of each request before it leaves.
func (w *world) mayAmbush(c *client, kind wire.Kind) {
	if kind != w.storm.ambush || w.healing {
		return
	}
	w.storm.ambush = ""
	w.reach(ambushed)
	victim := pick(w.dice, c.links...)
	if kind == wire.KindExtend && w.chance(0.2) {
		w.after(1, func() { pauseClient(w, victim) })
		return
	}
	for _, l := range c.links {
		b := &barrier{clients: 1 << (c.index % 64), servers: 1 << l.server.index, ways: outbound, keeps: w.chance(0.7)}
		raise := func() {
			if !w.healing {
				w.raise(b, w.between(4*w.latency, 50*w.latency))
			}
		}
		fate := pick(w.dice, heldUp, heldUp, heldUp, nextHeldUp, replyHeldUp, prompt)
		if l == victim {
			fate = pick(w.dice, prompt, prompt, prompt, replyHeldUp, replyHeldUp, heldUp)
		}
		switch fate {
		case heldUp:
			raise()
		case nextHeldUp:
			w.after(w.latency/2, raise)
		case replyHeldUp:
			b.ways = inbound
			raise()
		}
	}
	w.after(w.between(2*w.latency, 4*w.latency), func() {
		if !w.healing {
			w.strike(w, victim)
		}
	})
}

// What an ambush does to the request for one master.
const (
	prompt = iota
	heldUp // or lost
	nextHeldUp
	replyHeldUp
)

// bounce is a quick restart, which seldom leaves too few voters for a catch-up.
func bounce(w *world, l *link) {
	out := len(slices.DeleteFunc(slices.Clone(w.list), func(s *server) bool { return s == l.server || !w.sitsOut(s) }))
	if out < w.masters/2 || w.chance(0.05) {
		pick(w.dice, restartEmpty, restartEmpty, restartOld)(w, l)
	}
}

func (p *plan) planAmbushes(d dice) {
	p.masters, p.crowd, p.sameOwner, p.format1, p.upgrades, p.strict = pick(d, 3, 3, 3, 5, 5), false, false, false, false, false
	p.clients, p.callers, p.names = 3+d.IntN(2), 1+d.IntN(2), pick(d, 1, 2, 4, 8)
	p.maxTTL = pick(d, 300*time.Millisecond, time.Second)
	p.latency = p.maxTTL / pick[time.Duration](d, 150, 300)
	p.timeout, p.gap, p.downtime = 80*p.latency, p.latency/2, 2*p.latency
	p.length, p.faultEvery = 2000*p.latency, pick[time.Duration](d, 15, 30)*p.latency
	p.jobs, p.aims = append(p.jobs, tryJob, pick(d, tryJob, renewJob, extendJob)), some(d, aims...)
	if p.strike = bounce; d.chance(0.2) {
		p.climate, p.strike, p.names, p.jobs = lawless, dropKeys, 1, []job{tryJob}
	}
	p.faults = append(some(d, p.strike, cut, replayCalls), setAmbush, setAmbush, p.strike)
	p.echoing, p.blinds = d.chance(0.4), d.chance(0.2)
}
