package protocol

import (
	"errors"
	"slices"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

var (
	errSameServer = errors.New("is the same server as another in the list")
	errNotAsked   = errors.New("was not asked")
)

// replies holds each master's reply in one round, by index.
type replies []wire.Reply

func (rs replies) count(statuses ...wire.Status) int {
	n := 0
	for i := range rs {
		if slices.Contains(statuses, rs[i].Status) {
			n++
		}
	}
	return n
}

func (rs replies) with(status wire.Status) (masters Set) {
	for i := range rs {
		if rs[i].Status == status {
			masters |= only(i)
		}
	}
	return masters
}

// heard decides whether a majority of voting masters has answered.
func (rs replies) heard() quorum.Result {
	silent := rs.count(wire.Failed, wire.SitsOut)
	return quorum.Decide(len(rs), len(rs)-silent-rs.count(wire.Pending), silent)
}

func (rs replies) isHeard() bool { return rs.heard() != quorum.Pending }

// spoilt reports whether answers of a kind would be a majority but for their marks.
func (rs replies) spoilt(kind wire.Status) bool {
	majority := quorum.Majority(len(rs))
	return rs.count(kind) < majority && rs.count(kind, wire.Spoilt) >= majority
}

// complete reports whether every master has replied or failed.
func (rs replies) complete() bool { return rs.count(wire.Pending) == 0 }

// A round that fails only because of marks is repeated at once. After a few
// times it first waits for the other masters, and in the end it fails, so that
// no master can keep a client busy.
const eagerRepeats, maxRepeats = 3, 10

// A round gathers replies until they are enough or complete, and ignores the rest.
type round struct {
	c       *Client
	replies replies
	marks   []string // if not nil, what the client had heard before it asked
	enough  func(replies) bool
	then    func(replies) // nil once the round is over
}

// newRound returns a round that has asked nobody yet.
func (c *Client) newRound(enough func(replies) bool, then func(replies)) *round {
	return &round{c: c, replies: make(replies, len(c.Addrs)), enough: enough, then: then}
}

// ask sends one request to some masters, and expects nothing from the others.
func (r *round) ask(to Set, request *wire.Request) *round {
	request.Sink = r
	r.c.send(to, request)
	for i := range r.replies {
		if !to.Has(i) {
			r.replies[i] = wire.Failure(errNotAsked)
		}
	}
	return r
}

// askEach is ask with a request for each master, or nil. If nobody is asked, the round is over at once.
func (r *round) askEach(requestFor func(master int) *wire.Request) {
	for i := range r.replies {
		if request := requestFor(i); request != nil {
			request.Sink = r
			r.c.send(only(i), request)
		} else {
			r.replies[i] = wire.Failure(errNotAsked)
		}
	}
	r.decide()
}

// Receive implements [wire.Sink].
func (r *round) Receive(master int, reply wire.Reply) {
	if r.then == nil {
		return
	}
	if reply.State != nil && !r.c.Regrouper && r.hasServer(master, reply.State.ID) {
		reply = wire.Failure(errSameServer) // one server never has two votes
	}
	// A master whose mark has changed may have been copied from, or copied to,
	// before it gave this answer. Format 1 has no marks and no catch-up.
	if r.marks != nil && (reply.Status == wire.Voted || reply.Status == wire.OK) && !r.isExpected(master, reply.State) {
		reply = wire.Reply{Status: wire.Spoilt, State: reply.State}
	}
	if reply.State == nil {
		reply.State = r.replies[master].State // a Confirm's round starts with the servers that voted
	}
	r.replies[master] = reply
	r.decide()
}

func (r *round) isExpected(master int, state *wire.State) bool {
	return state.Voting() && (state.Mark == "" || state.Mark == r.marks[master])
}

func (r *round) decide() {
	if then := r.then; r.enough(r.replies) || r.replies.complete() {
		r.stop()
		then(r.replies)
	}
}

func (r *round) hasServer(except int, id string) bool {
	for i := range r.replies {
		if other := r.replies[i].State; i != except && other != nil && other.ID == id {
			return true
		}
	}
	return false
}

func (r *round) stop() {
	if r != nil {
		r.enough, r.then = nil, nil
	}
}
