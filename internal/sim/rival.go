package sim

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// An imagined rival asks copies of the masters for a name, at the moment and
// with the luck that would do most harm. A real one would seldom have those.

// tryRival supposes that the holder sends nothing more and that all others
// release, and asks for the lease's names in its last moment. If a majority
// votes, that grant is judged with the history.
func (w *world) tryRival(h *holder) {
	if !w.promisesOneHolder() || !h.isValid() {
		return
	}
	last, majority := max(w.now, h.validUntil()-time.Microsecond), quorum.Majority(len(w.list))
	for _, name := range h.lease.Names {
		open := make([]*server, 0, 8)
		for _, s := range w.list {
			if !s.keeps(name, h.Owner, last) {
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
			return w.vote(fork, name) == 0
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

var nobody = wire.Nobody("").Owner

// keeps reports whether a name is its owner's, or nobody's, until a given time.
func (s *server) keeps(name, owner string, until time.Duration) bool {
	c := s.at().Content(s.w.prefix + name)
	last := s.clockAt(until) / 1000
	if c.Left < time.Duration(last-s.Now/1000)*time.Millisecond {
		return false
	}
	for _, entry := range c.Items { // of readers
		text, _, _ := strings.Cut(entry, " ")
		if expiry, _ := strconv.ParseInt(text, 10, 64); expiry >= last && strings.HasSuffix(entry, owner) {
			return true
		}
	}
	return strings.HasSuffix(c.Text, owner) || strings.HasSuffix(c.Text, nobody)
}

// tryRivalToken wants every majority to give a higher token than the lease's.
func (w *world) tryRivalToken(h *holder) {
	var low []int
	for _, s := range w.list {
		if vote := w.vote(s.at().Fork(), h.lease.Names[0]); vote > 0 && vote <= h.lease.Token {
			low = append(low, s.index)
		}
	}
	if len(low) >= quorum.Majority(len(w.list)) && w.promisesOrder(w.now) {
		w.violate(h.Names[0], "token order: masters %v would give a token that is not above %d", low, h.lease.Token)
	}
}

// vote frees a name on the copy of a master, and returns its vote for it, or 0.
func (w *world) vote(m *master.Master, name string) int64 {
	m.Delete(w.prefix + name)
	attempt := wire.NewAttempt(wire.NewKeys(w.prefix, name), strings.Repeat("f", 32), "rival")
	b := wire.Batch{Stance: wire.NewStance(wire.Acts, 0, 0, w.maxTTL, 0), Requests: []*wire.Request{attempt.Acquire(w.maxTTL, wire.Ticket(0, 0, false), false)}}
	b.Arrange(0)
	if call := w.eval(m, &b, b.Encode(w.newHead(len(w.list)))); call.Err == nil {
		return call.Answers[0].Reply.Vote
	}
	return 0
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
