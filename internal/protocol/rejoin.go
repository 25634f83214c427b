package protocol

import (
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// rejoinRetry is the pause after a pass that could not admit a master that was due.
const rejoinRetry = 250 * time.Millisecond

// rejoin makes passes, one at a time, each of which admits the masters that may
// vote again. Any number of clients may do so at once, and any may stop halfway.
type rejoin struct {
	op
	running, wanted bool
	begun, finished int
	waiting         []passWaiter

	forced    int // the pass that does not wait for sit-outs
	hasForced bool
	paused    func() // the step that follows the catch-ups
	knewGroup bool
	wasCold   bool
	before    replies // step 1's
}

// A passWaiter is an operation that goes on after a pass.
type passWaiter struct {
	op     *op
	pass   int
	voters bool // a majority of voters is enough
	then   func()
}

// Rejoining reports whether a pass is under way. A group that only short-lived
// clients use heals because they stay for that.
func (c *Client) Rejoining() bool {
	return c.rejoin.running && c.rejoin.paused == nil || slices.ContainsFunc(c.group.recoveries, func(r recovery) bool { return r.running != nil })
}

// await has o go on with then after a pass that begins after now.
func (r *rejoin) await(o *op, voters bool, then func()) {
	r.waiting = append(r.waiting, passWaiter{o, r.begun + 1, voters, then})
	r.want()
}

func (r *rejoin) serve() {
	waiting := r.waiting
	r.waiting = nil
	for _, w := range waiting {
		switch {
		case w.op.over:
		case w.pass <= r.finished || w.voters && r.c.group.ready:
			w.then()
		default:
			r.waiting = append(r.waiting, w)
		}
	}
}

func (r *rejoin) want() {
	if r.wanted = r.running; !r.running {
		r.running = true
		r.begun++
		r.readSince()
	}
}

// 1. Read since when each master sits out.
func (r *rejoin) readSince() {
	r.wasCold, r.knewGroup = r.c.mayBeCold(), r.c.group.format != 0
	r.ask(wire.Hello(), replies.complete, func(before replies) {
		r.before, r.paused = before, r.survey
		r.resume()
	})
}

// resume goes on once no catch-up is under way, since that is the quicker way back.
func (r *rejoin) resume() {
	if then := r.paused; then != nil && !slices.ContainsFunc(r.c.group.recoveries, func(r recovery) bool { return r.running != nil || r.stoodBack }) {
		r.paused = nil
		then()
	}
}

// isDue reports whether a master that has sat out for this long may be admitted.
func (r *rejoin) isDue(was *wire.State, longest time.Duration) bool {
	return was.Admissible() && (r.forced == r.begun || was.Age > r.c.sitOut(longest))
}

// 2. Survey only after those answers. An earlier survey could miss a grant
// that a master voted for and then forgot.
func (r *rejoin) survey() {
	c := r.c
	due := func(m wire.Reply) bool { return m.State.Admissible() && (c.mayBeCold() || r.isDue(m.State, 0)) }
	// Looking never starts a group, and never tells a master the size of one.
	if slices.ContainsFunc(r.before, due) && (c.group.acts || c.group.format != 0 && c.group.sawGrant) {
		r.ask(wire.Survey(), replies.complete, r.admit)
	} else {
		r.end(nil)
	}
}

// 3. Decide, and 4. admit, which applies only if the master has not lost its state again.
func (r *rejoin) admit(answers replies) {
	c, s := r.c, summarize(answers)
	floor, longest := s.highest, max(s.longest, time.Millisecond)
	cold := c.mayBeCold() && !s.refused
	if cold {
		longest = 0
	}
	if cold || s.voting < c.blocking {
		floor = max(floor, s.clock) // the latest token may be on none of those heard
	}
	// Masters that refuse this client show that a group exists which it does not know.
	sound := s.answered >= c.majority && !s.duplicate && (!s.refused || s.voting > 0)
	r.askEach(func(i int) *wire.Request {
		if was := r.before[i].State; sound && was.Admissible() && answers[i].Status == wire.Numbers && (cold || r.isDue(was, s.longest)) {
			r.hasForced = r.hasForced || !cold && was.Age <= c.sitOut(s.longest)
			return wire.Admit(was.Since, floor, longest, c.format())
		}
		return nil
	}, r.end)
}

func (r *rejoin) end(replies) {
	c := r.c
	// If another client's cold start ended meanwhile, those heard sitting out vote by now.
	if r.wasCold && !c.mayBeCold() && !c.hasVoters() && slices.ContainsFunc(c.group.latest, func(h heard) bool { return h.state.SitsOut() }) {
		r.readSince()
		return
	}
	// A client that only looks has to know the group before it can help.
	if !r.knewGroup && c.group.format != 0 && slices.ContainsFunc(c.group.latest, func(h heard) bool { return h.state.SitsOut() && !h.state.Admissible() }) {
		r.readSince()
		return
	}
	r.finished++
	c.group.ready = c.group.ready || c.hasVoters()
	r.serve()
	if r.running = false; r.wanted {
		r.want()
	} else {
		r.planNext()
	}
}

// planNext sets the timer for when the next master is due.
func (r *rejoin) planNext() {
	c := r.c
	var waits []time.Duration
	for i := range c.Addrs {
		switch s := c.status(i); {
		case !s.SitsOut || !c.group.latest[i].state.Admissible():
		case s.Left == 0 || c.mayBeCold():
			waits = append(waits, rejoinRetry)
		default:
			waits = append(waits, s.Left+time.Millisecond)
		}
	}
	if c.timers.stop(&r.timer); len(waits) > 0 {
		r.after(slices.Min(waits), r.want)
	}
}

// A survey sums up the masters' answers.
type survey struct {
	answered, voting   int
	format             int
	highest, clock     int64
	longest            time.Duration
	refused, duplicate bool
}

func summarize(rs replies) survey {
	var s survey
	for _, r := range rs {
		if r.Status != wire.Numbers {
			s.refused = s.refused || refuses(r.Err)
			s.duplicate = s.duplicate || errors.Is(r.Err, errSameServer)
			continue
		}
		s.answered++
		if r.State.Voting() {
			s.voting++
		}
		s.highest, s.clock = max(s.highest, r.Detail.Numbers[0]), max(s.clock, r.Detail.Numbers[1])
		s.longest, s.format = max(s.longest, r.State.Longest), max(s.format, r.State.Format)
	}
	return s
}
