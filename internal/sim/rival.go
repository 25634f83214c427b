package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// tryRival supposes that all messages from now on are lost, and asks copies of
// the masters for a valid lease's names in its last moment. If a majority votes,
// that grant is judged with the history. A real rival would need much luck.
func (w *world) tryRival(h *holder) {
	if w.climate == lawless || !h.isValid() {
		return
	}
	last, majority := max(w.now, h.validUntil()-time.Microsecond), quorum.Majority(len(w.list))
	for _, name := range h.lease.Names {
		key, open := w.prefix+name, make([]*server, 0, 8)
		for _, s := range w.list {
			if !s.at().HasUntil(key, s.clockAt(last)) {
				open = append(open, s)
			}
		}
		if len(open) < majority {
			continue
		}
		w.reach(rivalTried)
		open = slices.DeleteFunc(open, func(s *server) bool {
			fork := s.at().Fork()
			fork.Now = s.clockAt(last)
			return !w.wouldVote(fork, name)
		})
		if len(open) >= majority {
			w.watch.rivals = append(w.watch.rivals, history.Acquire{
				Client: history.Runner, Names: h.Names, Permits: h.Permits, Permit: h.lease.Permit,
				Outcome: history.OK, Call: w.now - 10, Return: w.now - 10, Until: w.now + 10,
			})
			return
		}
	}
}

func (w *world) wouldVote(m *master.Master, name string) bool {
	attempt := wire.NewAttempt(wire.NewKeys(w.prefix, name), strings.Repeat("f", 32), "rival")
	b := wire.Batch{Stance: wire.NewStance(wire.Acts, 0, 0, w.maxTTL, 0), Requests: []*wire.Request{attempt.Acquire(w.maxTTL, wire.Ticket(0, 0, false), false)}}
	b.Arrange(0)
	call := w.eval(m, &b, b.Encode(w.newHead(len(w.list))))
	return call.Err == nil && call.Answers[0].Reply.Status == wire.Voted
}

func (w *world) eachHolder(visit func(*holder)) {
	for _, c := range w.running {
		c.eachHolder(visit)
	}
}

func (c *client) eachHolder(visit func(*holder)) {
	for _, l := range c.core.Leases() {
		if h := l.Holder.(*holder); h.lease != nil {
			visit(h)
		}
	}
}

func (h *holder) isValid() bool { return !h.settled && h.w.now < h.validUntil() }

func (w *world) holderOf(name string) (found *holder) {
	w.eachHolder(func(h *holder) {
		if h.isValid() && slices.Contains(h.lease.Names, name) {
			found = h
		}
	})
	return found
}
