package protocol

import (
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// A group is what a client has heard from its masters.
type group struct {
	latest   []heard
	sawGrant bool
	misuse   error // one server stands twice in the list

	// ready is set while the client may ask for votes. A vote on one master of
	// a new group would end the cold start of the others.
	ready bool
}

// heard is a master's latest call. Before the first it has no state and no error.
type heard struct {
	state *wire.State
	err   error
	at    time.Time
}

// MasterStatus is what was last heard of one master. With no Err and no SitsOut, it votes.
type MasterStatus struct {
	Addr    string
	SitsOut bool
	Left    time.Duration // how much longer
	Err     error         // why it is down
}

// A Note tells of one call to a master.
type Note struct {
	MasterStatus
	Changed  bool // it has begun to vote, to sit out or to fail
	Took     time.Duration
	Requests int
}

func (c *Client) hearState(call wire.Call) {
	g, state := &c.group, call.State
	before := g.latest[call.Master]
	g.latest[call.Master] = heard{state, call.Err, c.now.Time}
	if state != nil && state.Longest > 0 {
		g.sawGrant = true
	}
	if state != nil && (before.state == nil || before.state.ID != state.ID) {
		c.checkDistinct()
	}
	if state.SitsOut() && !g.sawGrant {
		g.ready = false
	}
	if state.SitsOut() && (!before.state.SitsOut() || before.state.Since != state.Since) {
		c.rejoin.want()
	}
	if !g.ready && g.sawGrant && c.hasVoters() {
		g.ready = true
		c.rejoin.serve()
	}

	// A healthy first contact is not news.
	changed := (call.Err == nil) != (before.err == nil) || state.SitsOut() != before.state.SitsOut()
	if changed || c.EveryCall {
		c.Out.Notes = append(c.Out.Notes, Note{c.status(call.Master), changed, call.Took, call.Requests})
	}
}

func (c *Client) checkDistinct() {
	g := &c.group
	g.misuse = nil
	for i, a := range g.latest {
		for j, b := range g.latest[:i] {
			if a.state != nil && b.state != nil && a.state.ID == b.state.ID {
				g.misuse = ConfigError("the list of masters names the same server twice: %s and %s", c.Addrs[j], c.Addrs[i])
				g.ready = false
			}
		}
	}
}

func (c *Client) hasVoters() bool {
	voters := 0
	for _, h := range c.group.latest {
		if h.state.Voting() {
			voters++
		}
	}
	return voters >= c.majority && c.group.misuse == nil
}

// mayBeCold reports whether the group may be new: no reply so far has shown a grant.
func (c *Client) mayBeCold() bool { return !c.group.sawGrant && !c.StrictColdStart }

// sitOut returns how long a master has to sit out: until every lease that it
// may have voted for is over.
func (c *Client) sitOut(longest time.Duration) time.Duration {
	return clock.Outlast(max(c.MaxTTL, longest), c.DriftFactor)
}

func (c *Client) status(master int) MasterStatus {
	h := c.group.latest[master]
	s := MasterStatus{Addr: c.Addrs[master], SitsOut: h.state.SitsOut(), Err: h.err}
	if h.state == nil && h.err == nil {
		s.Err = errNoAnswerYet
	}
	if s.SitsOut {
		var longest time.Duration
		for _, other := range c.group.latest {
			if other.state != nil {
				longest = max(longest, other.state.Longest)
			}
		}
		s.Left = max(0, c.sitOut(longest)-h.state.Age-c.now.Time.Sub(h.at))
	}
	return s
}

// A Status is the operation that asks every master for its state.
type Status struct {
	op
	Masters []MasterStatus
}

// Status first admits the masters that have sat out for long enough. It fails
// if no majority votes, and still has the Masters.
func (c *Client) Status(caller Caller) *Status {
	s := &Status{op: op{c: c, caller: caller}}
	c.rejoin.await(&s.op, false, func() {
		for i := range c.Addrs {
			s.Masters = append(s.Masters, c.status(i))
		}
		if c.hasVoters() {
			s.finish(nil)
		} else {
			s.finish(c.noQuorum(nil))
		}
	})
	return s
}

// withVoters goes on with then once the client has seen a majority of voting
// masters, and with fail if a whole rejoin pass has not brought one about.
func (o *op) withVoters(then func(), fail func(error)) {
	c := o.c
	if c.group.ready {
		then()
		return
	}
	c.rejoin.await(o, true, func() {
		if c.group.ready {
			then()
		} else {
			fail(c.noQuorum(nil))
		}
	})
}
