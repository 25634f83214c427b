package sim

import (
	"slices"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/wire"
)

// An echo is a copy of a call that the network keeps for any time, and delivers
// when that does most harm. A master has one for each kind of request.
type echo struct {
	kind   wire.Kind
	flight *flight
}

func (w *world) keepEcho(f *flight, kind wire.Kind) {
	if !w.echoing || w.crowd && kind == wire.KindAcquire { // that would block every name
		return
	}
	s := f.server
	if i := slices.IndexFunc(s.echoes, func(e echo) bool { return e.kind == kind }); i < 0 {
		s.echoes, f.repeated = append(s.echoes, echo{kind, f}), true
	} else if w.chance(0.5) {
		s.echoes[i].flight, f.repeated = f, true
	}
}

func (s *server) replay(kind wire.Kind) bool {
	i := slices.IndexFunc(s.echoes, func(e echo) bool { return e.kind == kind })
	if i < 0 || s.w.healing {
		return false
	}
	s.w.reach(repeatedCall)
	s.echoes[i].flight.arrive(false)
	return true
}

// mayEcho follows a step that a late call could undo.
func (w *world) mayEcho() {
	if w.echoing && !w.crowd && w.chance(0.15) {
		kind := pick(w.dice, wire.KindAcquire, wire.KindRelease, wire.KindRelease, pick(w.dice, aims...))
		w.after(w.between(0, w.latency), func() {
			for _, s := range w.servers {
				s.replay(kind)
			}
		})
	}
}

func replayCalls(w *world, l *link) {
	if len(l.server.echoes) == 0 {
		return
	}
	kind := pick(w.dice, pick(w.dice, l.server.echoes...).kind, pick(w.dice, w.aims...))
	f := history.Fault{Kind: history.Latency, Detail: "an old call comes again: " + string(kind)}
	for _, s := range pick(w.dice, []*server{l.server}, w.servers) {
		if s.replay(kind) {
			f.Masters = append(f.Masters, s.index)
		}
	}
	if f.Fired() {
		w.harm(f, 0, func() {})
	}
}
