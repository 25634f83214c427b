package protocol

import (
	"cmp"
	"time"
)

// MasterStatus is what was last heard of one master. With no Err and no SitsOut, it votes.
type MasterStatus struct {
	Addr    string
	SitsOut bool
	Left    time.Duration // how much longer
	Err     error         // why it is down
	Format  int           // zero if it is of no group yet
	Evicts  bool
}

func (c *Client) status(master int) MasterStatus {
	h := c.group.latest[master]
	s := MasterStatus{Addr: c.Addrs[master], Err: cmp.Or(h.err, h.unwritable)}
	if h.state == nil {
		s.Err = cmp.Or(s.Err, errNoAnswerYet)
		return s
	}
	if s.Format, s.Evicts = h.state.Format, h.state.Evicts; h.state.Voting() || s.Err != nil {
		return s
	}
	s.SitsOut, s.Left = true, max(0, c.sitOut(c.longest())-h.state.Age-c.now.Time.Sub(h.at))
	if c.looksNew() && (!c.StrictColdStart || !h.state.Admissible() || s.Left == 0) {
		s.SitsOut, s.Left = false, 0 // it is ready to vote
	}
	return s
}

// A Status is the operation that asks every master for its state.
type Status struct {
	op
	Masters []MasterStatus
	// Forced says that the client has admitted a master before its time.
	Forced bool
}

// Status first admits the masters that can vote again. It fails if no majority
// votes, and still has the Masters.
func (c *Client) Status(caller Caller) *Status {
	s := &Status{op: op{c: c, caller: caller}}
	c.rejoin.await(&s.op, false, func() {
		voters := 0
		s.Forced = c.rejoin.hasForced
		for i := range c.Addrs {
			m := c.status(i)
			if s.Masters = append(s.Masters, m); !m.SitsOut && m.Err == nil {
				voters++
			}
		}
		if voters >= c.majority && c.group.misuse == nil {
			s.finish(nil)
		} else {
			s.finish(c.noQuorum(nil))
		}
	})
	return s
}

// Start is Status for a client that acts, so it also starts a new group. With
// force it admits masters whose sit-out is not over, on the operator's word that
// no holder is left.
func (c *Client) Start(force bool, caller Caller) *Status {
	c.act()
	if force {
		c.rejoin.forced = c.rejoin.begun + 1
	}
	return c.Status(caller)
}
