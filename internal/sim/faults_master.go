package sim

import (
	"strconv"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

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
	if s.down || s.frozen || s.demoted || kind.LosesState() && !w.mayLoseState(s) {
		return
	}
	s.down = true
	s.at().Start(w.Uint64(), data)
	s.tellListeners((*protocol.Client).Unsubscribed)
	w.harm(w.masterFault(kind, s), downtime, func() {
		s.down = false
		s.tellListeners((*protocol.Client).Subscribed)
		if s.at().Start(w.Uint64(), s.Snapshot()); w.echoing && w.chance(0.5) {
			w.after(w.spread(w.latency/8, 8*w.latency), func() { s.replay(pick(w.dice, w.aims...)) })
		}
	})
}

// masterFault describes a fault whose harm to the master's state is done.
func (w *world) masterFault(kind history.FaultKind, s *server) history.Fault {
	f := history.Fault{Kind: kind, Masters: []int{s.index}}
	w.storm.lostState = w.storm.lostState || kind.LosesState()
	s.forgot = s.forgot || kind.LosesState()
	for _, other := range w.servers {
		if other.knowsOfGrant() {
			f.Remember = append(f.Remember, other.index)
		} else {
			f.Unaware = append(f.Unaware, other.index)
		}
	}
	return f
}

func (w *world) anyDowntime() time.Duration {
	return w.spread(w.latency/8, w.downtime)
}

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

// lose has a running master lose state in a way that keeps no process from answering.
func (w *world) lose(s *server, b branch, d time.Duration, do func() bool, repair func()) {
	if s.down || s.frozen || s.demoted || w.trusted || !do() {
		return
	}
	f := w.masterFault(history.RestartOld, s)
	f.Detail = string(b)
	w.reach(b)
	w.harm(f, d, repair)
}

// failOver puts a replica that lags in the master's place.
func failOver(w *world, l *link) {
	s := l.server
	w.lose(s, failedOver, 0, func() bool {
		s.at().Replace(w.Uint64(), epoch.UnixMicro()-3600e6, s.old)
		return true
	}, func() {})
}

// failBack makes the master a replica of one that lags, and then a master again.
func failBack(w *world, l *link) {
	s := l.server
	w.lose(s, failedBack, w.anyDowntime(), func() bool {
		s.Demote(s.old)
		s.demoted = true
		return true
	}, func() {
		s.demoted = false
		s.Promote()
	})
}

func evict(w *world, l *link) {
	s := l.server
	w.lose(s, evicted, 0, func() (some bool) {
		for _, key := range s.at().Keys() {
			some = s.MaxMemory > 0 && w.chance(0.7) && s.Evict(key) || some
		}
		return some
	}, func() {})
}

// damage makes nonsense of a number in the master's state.
func damage(w *world, l *link) {
	s, field, value := l.server, "floor", pick(w.dice, "", "x", "-1")
	if forgot := s.forgot; w.chance(0.5) {
		field, value = strconv.Itoa(wire.Counter(w.anyName())), "x"
		defer func() { s.forgot = forgot }() // the other counters may vote until this one is used
	}
	w.lose(s, damaged, 0, func() bool { return s.at().Damage(wire.StateKey(w.prefix), field, value) }, func() {})
}
