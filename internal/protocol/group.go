package protocol

import (
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
)

// beatInterval is how often a client asks every master how it is, so that even
// an idle one brings a restarted master back.
const beatInterval = 950 * time.Millisecond

// A group is what a client has heard from its masters.
type group struct {
	latest     []heard
	marks      []string // the latest of each master; replaced and never changed, so rounds can keep it
	recoveries []recovery
	sawGrant   bool
	format     int   // the highest heard
	misuse     error // one server stands twice in the list

	// ready is set while the client may ask for votes. A vote on one master of
	// a new group would end the cold start of the others.
	ready bool

	// A client only looks until it first asks for a lock.
	acts   bool
	stance wire.Stance
	stated bool // stance is up to date
	beat   timer
}

// heard is a master's latest call. Before the first it has no state and no error.
type heard struct {
	state      *wire.State
	err        error
	at         time.Time
	unwritable error // why its latest Hello failed
}

// A Note tells of one call to a master.
type Note struct {
	MasterStatus
	Changed  bool // it has begun to vote, to sit out or to fail, or may now evict keys
	Took     time.Duration
	Requests int
}

// Stance returns what has to go with the client's calls from now on.
func (c *Client) Stance() wire.Stance {
	g := &c.group
	if !g.stated {
		role, longest := wire.Looks, c.longest()
		if g.acts {
			role = wire.Acts
		} else if g.format != 0 && !c.isRefused() {
			role = wire.Helps
		}
		// A word is for the leases that this client may have, and the group's long ones end.
		if longest = min(longest, c.MaxTTL); g.sawGrant {
			longest = max(longest, time.Millisecond)
		}
		g.stance, g.stated = wire.NewStance(role, g.format, longest, c.MaxTTL, c.Random.Uint64()), true
	}
	return g.stance
}

// act ends the time in which the client only looks.
func (c *Client) act() {
	if g := &c.group; !g.acts {
		g.acts, g.stated = true, false
		if g.ready {
			c.send(c.all, wire.Hello())
		}
	}
}

func (c *Client) beat() {
	c.after(&c.group.beat, beatInterval, func() {
		if !c.closed {
			c.group.stated = false // a new nonce
			c.send(c.all&^c.spared(), wire.Beat())
			c.beat()
		}
	})
}

// spared returns the masters that get no beat. A client that only dozes may be
// one of thousands, and its subscriptions tell it of a restart.
func (c *Client) spared() (masters Set) {
	for i, h := range c.group.latest {
		if len(c.dozers.byKey) > 0 && !c.HasLeases() && h.state.Voting() && h.unwritable == nil {
			masters |= only(i)
		}
	}
	return masters & c.dozers.subscribed
}

func (c *Client) hearState(call wire.Call) {
	g, i := &c.group, call.Master
	before := g.latest[i]
	now := heard{call.State, call.Err, c.now.Time, before.unwritable}
	if call.State == nil && call.Err == nil {
		now = before // it has said nothing of itself
	}
	for _, a := range call.Answers {
		if a.Request.Kind == wire.KindHello && call.Err == nil {
			now.unwritable = a.Reply.Err
		}
	}
	if errors.Is(call.Err, wire.ErrWrongServer) {
		now.unwritable = call.Err // a replica may answer the probes that follow
	}
	g.latest[i] = now
	changed := false
	if now.state != before.state || now.state == nil || now.unwritable != nil || before.unwritable != nil { // states that are the same are shared
		changed = c.hearChange(i, before, now)
	}
	if changed || c.EveryCall {
		c.Out.Notes = append(c.Out.Notes, Note{c.status(i), changed, call.Took, call.Requests})
	}
}

// hearChange reports whether the change is news. A healthy first contact is not.
func (c *Client) hearChange(master int, before, now heard) bool {
	g := &c.group
	if g.beat.place == 0 {
		c.beat()
	}
	var was wire.State
	if before.state != nil {
		was = *before.state
	}
	state := now.state
	if state == nil {
		g.stated = g.stated && before.state == nil && before.err != nil
	} else {
		g.stated = g.stated && state.Longest == was.Longest && state.Format == was.Format && state.Since == was.Since
		g.sawGrant, g.format = g.sawGrant || state.Longest > 0, max(g.format, state.Format)
		if state.Mark != g.marks[master] {
			g.marks = slices.Clone(g.marks)
			g.marks[master] = state.Mark
		}
		if state.ID != was.ID {
			c.checkDistinct()
		}
	}
	if state.SitsOut() && !g.sawGrant {
		g.ready = false
	}
	c.considerCatchUps()
	// No pass is planned for a master while it cannot write.
	if state.SitsOut() && (was.Since != state.Since || before.unwritable != nil && now.unwritable == nil) {
		c.rejoin.want()
	}
	if !g.ready && g.sawGrant && c.hasVoters() {
		g.ready = true
		c.rejoin.serve()
	}
	return (now.err == nil) != (before.err == nil) || (now.unwritable == nil) != (before.unwritable == nil) ||
		state.SitsOut() != before.state.SitsOut() || state != nil && state.Evicts && !was.Evicts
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

// hasMajority reports whether a majority of the masters, as last heard, is of some kind.
func (c *Client) hasMajority(of func(heard) bool) bool {
	n := 0
	for _, h := range c.group.latest {
		if of(h) {
			n++
		}
	}
	return n >= c.majority && c.group.misuse == nil
}

func (c *Client) hasVoters() bool {
	return c.hasMajority(func(h heard) bool { return h.state.Voting() })
}

// isRefused reports whether some master belongs to a group that the client's list is not.
func (c *Client) isRefused() bool {
	return slices.ContainsFunc(c.group.latest, func(h heard) bool { return refuses(h.err) })
}

// mayBeCold reports whether the group may be new: no reply so far has shown a grant.
func (c *Client) mayBeCold() bool { return c.group.acts && !c.group.sawGrant && !c.StrictColdStart }

// looksNew reports whether a client that only looks sees a group that its first caller will start.
func (c *Client) looksNew() bool {
	return !c.group.acts && !c.group.sawGrant && !c.isRefused() && c.hasMajority(func(h heard) bool { return h.state != nil })
}

// longest returns the longest TTL that any master knows of.
func (c *Client) longest() (longest time.Duration) {
	for _, h := range c.group.latest {
		if h.state != nil {
			longest = max(longest, h.state.Longest)
		}
	}
	return longest
}

// sitOut returns how long a master has to sit out: until every lease that it
// may have voted for is over.
func (c *Client) sitOut(longest time.Duration) time.Duration {
	return clock.Outlast(max(c.MaxTTL, longest), c.DriftFactor)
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
		if c.group.ready || c.looksNew() {
			then()
		} else {
			fail(c.noQuorum(nil))
		}
	})
}
