package protocol

import (
	"errors"
	"maps"
	"slices"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// Each of a semaphore's permits is a lock of its own. Counting holders on each
// master would be unsound: with two permits on three masters, three clients can
// each win two. So all that is special here is the choice of a permit to try.

// fewVacancies is how many free permits a caller asks to be told of.
const fewVacancies = 4

// A permitSearch is the part of an [Acquire] that chooses permits.
type permitSearch struct {
	trying  int
	from    int // where its searches start
	untried []int
	vacant  bool        // a search found those, so they need not mind the semaphore's queue
	reason  error       // the latest refusal
	hints   map[int]Set // the masters whose wake-ups named each permit
	doubted bool        // the search could not tell
	served  bool        // it tries the only permit that was named
}

// guessPermit starts with a permit that this client has just let go, which is
// likely to be free while others do the same, or else with any.
func (a *Acquire) guessPermit() {
	p := &a.permits
	p.from = a.c.Random.IntN(a.Permits)
	if permit, ok := a.c.vacated.take(a.Names[0]); ok && permit < a.Permits {
		p.untried = []int{permit}
	} else {
		p.untried = []int{p.from}
	}
}

// hintPermit notes a master's word that a permit is free, and is this waiter's to take.
func (a *Acquire) hintPermit(master int, lock string) {
	p := &a.permits
	if permit, ok := wire.ParsePermit(a.Names[0], lock); ok && permit < a.Permits {
		if p.hints == nil {
			p.hints = map[int]Set{}
		}
		p.hints[permit] |= only(master)
	}
}

// choosePermit reports false if a search has to come first.
func (a *Acquire) choosePermit() bool {
	p := &a.permits
	p.served = false
	for _, permit := range slices.Sorted(maps.Keys(p.hints)) {
		if p.hints[permit].Len() >= a.c.majority {
			p.untried, p.vacant, p.doubted, p.served = []int{permit}, true, false, len(p.hints) == 1
		}
	}
	p.hints = nil
	if len(p.untried) == 0 {
		return false
	}
	p.trying, p.untried = p.untried[0], p.untried[1:]
	return true
}

func (a *Acquire) permitRefused(reason error) {
	p := &a.permits
	if p.reason = reason; len(p.untried) > 0 || !p.vacant {
		a.tryWithVoters()
		return
	}
	// Others were quicker to all that the search found, and there may be more.
	if held, ok := errors.AsType[*HeldError](reason); ok {
		held.split = held.split || !p.doubted
	}
	p.vacant = false
	a.failed(reason)
}

// searchPermits asks which permits are free, and tries them in random order.
func (a *Acquire) searchPermits() {
	c, p, want := a.c, &a.permits, fewVacancies
	if a.line != nil {
		want += a.line.behind.Len()
	}
	keys := a.queueKeys()
	a.listed = a.listed || a.ticket != ""
	vacant := func(rs replies, unknown int) (permits []int) {
		for permit, masters := range listedBy(rs) {
			if permit < int64(a.Permits) && len(masters)+unknown >= c.majority {
				permits = append(permits, int(permit))
			}
		}
		slices.Sort(permits)
		return permits
	}
	waited := a.line != nil
	a.ask(keys.Vacancies(a.ticket, a.Permits, want, waited), replies.isHeard, func(rs replies) {
		if rs.heard() != quorum.Won {
			a.failed(c.noQuorum(rs))
			return
		}
		// A frozen master must not hold the search up, so an attempt has to settle a doubt.
		p.untried = vacant(rs, 0)
		if p.doubted = len(p.untried) == 0; p.doubted {
			p.untried = vacant(rs, rs.count(wire.Pending))
		}
		c.Random.Shuffle(len(p.untried), func(i, j int) { p.untried[i], p.untried[j] = p.untried[j], p.untried[i] })
		if p.vacant = len(p.untried) > 0; p.vacant {
			a.tryWithVoters()
			return
		}
		full := HeldError{Name: a.Names[0], By: ByWaiter, Left: -1}
		if held, ok := errors.AsType[*HeldError](p.reason); ok {
			full = *held
			held.Left = max(held.Left, QueuePoll) // by the next search it is out of date
		}
		// A master that has listed a permit has not put a new waiter in its queue.
		full.split = !waited && a.Wait && len(listedBy(rs)) > 0
		a.failed(&full)
	})
}

// queueKeys returns the names under which the call's ticket is listed.
func (a *Acquire) queueKeys() wire.Keys {
	if a.Permits > 0 {
		return wire.PermitKeys(a.c.Prefix, a.Names[0], a.permits.from)
	}
	return wire.NewKeys(a.c.Prefix, a.Names...)
}

// passOn gives the next waiter a free permit that the winner did not need, if there is one.
func (a *Acquire) passOn(next *Acquire) bool {
	p := &a.permits
	if !p.vacant || len(p.untried) == 0 {
		return false
	}
	next.permits.untried, next.permits.vacant, p.untried = p.untried[:1:1], true, p.untried[1:]
	return true
}

// vacated remembers the permits that a client has let go, for a few semaphores.
type vacated [16]struct {
	name    string
	permits []int
}

func (v *vacated) put(name string, permit, permits int) {
	s := &v[wire.Counter(name)%len(v)]
	if s.name != name || len(s.permits) >= permits {
		s.name, s.permits = name, s.permits[:0]
	}
	s.permits = append(s.permits, permit)
}

func (v *vacated) take(name string) (permit int, ok bool) {
	s := &v[wire.Counter(name)%len(v)]
	if s.name != name || len(s.permits) == 0 {
		return 0, false
	}
	permit, s.permits = s.permits[len(s.permits)-1], s.permits[:len(s.permits)-1]
	return permit, true
}
