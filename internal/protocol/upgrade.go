package protocol

import (
	"fmt"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// An Upgrade is an operator's call to move a group to format 2.
type Upgrade struct {
	op
	From int           // the lowest format that a master had, or zero for a new group
	Wait time.Duration // until catch-up counts on those
}

// Upgrade moves every master to format 2, in any order. It can stop anywhere
// and be run again. Catch-up counts on a master only once release 1's leases and
// rounds there are over, since that release ignores marks.
func (c *Client) Upgrade(caller Caller) *Upgrade {
	o := &Upgrade{op: op{c: c, caller: caller}}
	needAll := func(then func(replies)) func(replies) {
		return func(rs replies) {
			if rs.count(wire.Failed) == 0 {
				then(rs)
			} else if err := c.noQuorum(rs); wire.Is[*QuorumError](err) {
				o.finish(fmt.Errorf("%w: an upgrade needs every master%s", ErrNoQuorum, listMasters(c.explain(rs))))
			} else {
				o.finish(err)
			}
		}
	}
	o.ask(wire.Hello(), replies.complete, needAll(func(rs replies) {
		o.From, o.Wait = c.group.format, c.sitOut(c.longest())
		for _, r := range rs {
			if r.State.Format == 1 {
				o.From = 1
			}
		}
		o.ask(wire.Upgrade(o.Wait), replies.complete, needAll(func(replies) { o.finish(nil) }))
	}))
	return o
}

// format returns the format for a master that is admitted: the group's, or for a new group the latest.
func (c *Client) format() int {
	switch {
	case c.group.format != 0:
		return c.group.format
	case c.Format1:
		return 1
	}
	return wire.Format
}

// withFormat2 goes on with a reader's try only if the group is in format 2.
func (a *Acquire) withFormat2() {
	a.c.rejoin.await(&a.op, false, func() { // it may have been upgraded just now
		switch c := a.c; {
		case !c.group.ready:
			a.failed(c.noQuorum(nil))
		case c.group.format == 2:
			a.tryWithVoters()
		default:
			a.giveUp(ConfigError("shared locks need format 2, and this group is in format 1: once no client of release 1 is left, run redfence upgrade"))
		}
	})
}
