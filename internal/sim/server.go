package sim

import (
	"strconv"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
)

// A server is the machine of one master.
type server struct {
	master.Master
	w     *world
	index int
	rate  rate
	step  time.Duration // how far its clock has been set

	down, frozen, demoted bool
	forgot                bool     // it has lost state since its last Admit
	backlog               []func() // what arrived while it was frozen
	old                   master.Snapshot
	echoes                []echo
}

func (w *world) newServer(index int) *server {
	s := &server{w: w, index: index, rate: w.newRate(w.dice)}
	s.PageSize, s.Publish = pick(w.dice, 1, 3, 10, 100), s.publish
	if w.crowd || w.climate == ambushing && w.chance(0.7) {
		s.PageSize *= 10
	}
	if w.limited && w.chance(0.5) {
		s.MaxMemory = 1 << 30
	}
	s.at().Start(w.Uint64(), master.Snapshot{})
	return s
}

// at returns the master with its clock set.
func (s *server) at() *master.Master {
	s.Now = s.clockAt(s.w.now)
	return &s.Master
}

func (s *server) clockAt(t time.Duration) int64 {
	return epoch.UnixMicro() + (s.rate.local(t) + s.step).Microseconds()
}

func (s *server) knowsOfGrant() bool {
	longest := s.at().Field(wire.StateKey(s.w.prefix), "longest")
	return longest != "" && longest != "0"
}

func (s *server) listsLongTTL() bool {
	longest, _ := strconv.Atoi(s.at().Field(wire.StateKey(s.w.prefix), "longest"))
	usual, _ := strconv.Atoi(s.at().Field(wire.StateKey(s.w.prefix), "usual"))
	return longest > usual
}

func (s *server) publish(channel, message string) (heard bool) {
	ticket, key, ok := wire.ParseWake(message)
	for _, c := range s.w.running {
		if !c.listening || c.channel != channel {
			continue
		}
		for _, l := range c.links {
			if l.server != s {
				continue
			}
			heard = true
			if delay, arrives := s.w.travel(l, inbound); arrives && ok {
				c.after(delay, func() {
					s.w.reach(wakeUp)
					c.core.Wake(l.index, ticket, key)
				})
			}
		}
	}
	return heard
}

// tellListeners runs an event of each subscription to the master, as its connections break or come back.
func (s *server) tellListeners(event func(core *protocol.Client, master int)) {
	for _, c := range s.w.running {
		for _, l := range c.links {
			if c.listening && l.server == s {
				c.after(s.w.latency, func() { event(c.core, l.index) })
			}
		}
	}
}
