package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// ErrSealBroken means that a regroup has to start again from its seals.
var ErrSealBroken = errors.New("restarted, lost its data or was sealed by another regroup")

var errUnsealed = errors.New("was unsealed, by regroup --abort or by another regroup")

// A Regroup changes a group's list of masters or its max TTL, with tokens still
// rising. It is three operations, [Regroup.Plan], [Regroup.Seal] and
// [Regroup.Open], so that the operator can be told in between. It may be
// interrupted anywhere; the masters then serve nobody until it is run again or aborted.
type Regroup struct {
	// The client is a [Config.Regrouper]. Its masters are the new list, and then the living ones of the old.
	NewSize, OldSize int
	NewMaxTTL        time.Duration

	Joining Set           // after Plan: the new masters that are not in the old list
	Leaving Set           // after Plan: the old masters that are not in the new list
	Wait    time.Duration // after Plan or Seal: how long every lease takes to end

	c       *Client
	members Set
	format  int // the group's, if it has one
	seals   replies
}

// A RegroupError lists the masters that did not do their step. Every one is needed.
type RegroupError struct{ Masters []MasterError }

func (e *RegroupError) Error() string {
	return fmt.Sprintf("%v: regroup needs every master%s", ErrNoQuorum, listMasters(e.Masters))
}

// Unwrap returns [ErrNoQuorum], and [ErrSealBroken] if nothing else went wrong.
func (e *RegroupError) Unwrap() []error {
	if slices.ContainsFunc(e.Masters, func(m MasterError) bool { return !errors.Is(m.Err, ErrSealBroken) }) {
		return []error{ErrNoQuorum}
	}
	return []error{ErrNoQuorum, ErrSealBroken}
}

func sizeIn(r wire.Reply) int { return int(r.Detail.Numbers[2]) }

// step sends a request to some masters. It goes on if each of them answers, and is as it should be.
func (r *Regroup) step(o *op, to Set, request func(master int) *wire.Request, check func(master int, r wire.Reply) error, then func(replies)) {
	o.askEach(func(i int) *wire.Request {
		if !to.Has(i) {
			return nil
		}
		return request(i)
	}, func(rs replies) {
		var failures []MasterError
		for i, reply := range rs {
			if reply.Err == nil && check != nil {
				reply.Err = check(i, reply)
			}
			if to.Has(i) && reply.Err != nil {
				failures = append(failures, MasterError{r.c.Addrs[i], reply.Err})
			}
		}
		if failures != nil {
			o.finish(&RegroupError{failures})
		} else {
			then(rs)
		}
	})
}

func probe(int) *wire.Request { return wire.Probe() }

// Seal is step 1: seal every master of both lists.
func (r *Regroup) Seal(c *Client, caller Caller) Operation {
	o := &op{c: c, caller: caller}
	r.step(o, r.members, func(int) *wire.Request { return wire.Seal() }, nil, func(seals replies) {
		r.seals = seals
		r.setWait(seals)
		o.finish(nil)
	})
	return o
}

func (r *Regroup) setWait(rs replies) {
	r.Wait = clock.Outlast(max(r.c.MaxTTL, r.NewMaxTTL, summarize(rs).longest), r.c.DriftFactor)
}

// Open is the rest.
func (r *Regroup) Open(c *Client, caller Caller) Operation {
	o := &op{c: c, caller: caller}
	// 2. Wait until every lease is over.
	o.after(r.Wait, func() { r.checkSeals(o) })
	return o
}

// 3. Check every seal, those of the leaving masters too. One that was lost may
// have let an old client take a lease during the wait.
func (r *Regroup) checkSeals(o *op) {
	r.step(o, r.members, probe, r.stands, func(replies) {
		// Then make them final, so that no abort can revive the old group beside
		// the new. That is a round of its own, so that a failed check can be aborted.
		finalize := func(i int) *wire.Request { return wire.Finalize(r.seals[i].State) }
		r.step(o, r.members, finalize, r.stands, func(rs replies) {
			// The latest token may be on none of those heard.
			s := summarize(rs)
			r.open(o, max(s.highest, s.clock, summarize(r.seals).clock), cmp.Or(r.format, r.c.format()))
		})
	})
}

func (r *Regroup) stands(master int, now wire.Reply) error {
	switch seal := r.seals[master].State; {
	case now.State.ID == seal.ID && sizeIn(now) == wire.Regrouping && now.State.Since == seal.Since:
		return nil
	case now.State.ID == seal.ID && sizeIn(now) > 0:
		return errUnsealed // to start again would undo the operator's abort
	}
	return ErrSealBroken
}

// 4. Open the new group, and dismiss the rest. Each applies only to its own seal.
func (r *Regroup) open(o *op, floor int64, format int) {
	request := func(i int) *wire.Request {
		if r.Leaving.Has(i) {
			return wire.Dismiss(r.seals[i].State)
		}
		return wire.Open(r.seals[i].State, floor, r.NewSize, r.NewMaxTTL, format)
	}
	done := func(i int, now wire.Reply) error {
		if r.Leaving.Has(i) && sizeIn(now) == wire.Retired || !r.Leaving.Has(i) && sizeIn(now) == r.NewSize {
			return nil
		}
		return ErrSealBroken
	}
	r.step(o, r.members, request, done, func(replies) {
		// 5. A late seal, of an earlier run, may have closed a master again.
		r.step(o, r.members&^r.Leaving, probe, done, func(replies) { o.finish(nil) })
	})
}
