package redlock

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
)

// replies holds each master's reply to one operation, by index.
type replies []master.Reply

var errSameServer = errors.New("is the same server as another in the list")

// distinct returns r, or a failure if its server has already replied under
// another entry of the list. One server never has two votes.
func (rs replies) distinct(index int, r master.Reply) master.Reply {
	for i := range rs {
		if other := rs[i].State; i != index && other != nil && r.State != nil && other.ID == r.State.ID {
			return master.Reply{Status: master.Failed, Err: errSameServer}
		}
	}
	return r
}

func (rs replies) count(statuses ...master.Status) int {
	n := 0
	for i := range rs {
		if slices.Contains(statuses, rs[i].Status) {
			n++
		}
	}
	return n
}

// heard decides whether a majority of voting masters has answered.
func (rs replies) heard() quorum.Result {
	silent := rs.count(master.Failed, master.SitsOut)
	return quorum.Decide(len(rs), len(rs)-silent-rs.count(master.Pending), silent)
}

// complete reports whether every master has replied or failed.
func (rs replies) complete() bool { return rs.count(master.Pending) == 0 }

// A round gathers replies until they are enough, and ignores the rest.
type round struct {
	enough func(replies) bool
	then   func(replies) // runs once, on the goroutine that brought the last reply

	mu      sync.Mutex
	replies replies
	over    bool
}

// Receive implements [master.Sink].
func (r *round) Receive(index int, reply master.Reply) {
	r.mu.Lock()
	if r.over {
		r.mu.Unlock()
		return
	}
	r.replies[index] = r.replies.distinct(index, reply)
	over := r.enough(r.replies) || r.replies.complete()
	r.over = over
	r.mu.Unlock()
	if over {
		r.then(r.replies)
	}
}

// send gives ops to every master.
func (g *group) send(ops ...*master.Op) {
	for _, m := range g.masters {
		m.Send(ops...)
	}
}

// start sends op to every master, and calls then once the replies are enough.
func (g *group) start(op *master.Op, enough func(replies) bool, then func(replies)) *round {
	r := &round{enough: enough, then: then, replies: make(replies, len(g.masters))}
	g.send(op.To(r))
	return r
}

// ask sends op to every master, and waits until the replies are enough or the client closes.
func (g *group) ask(ctx context.Context, op *master.Op, enough func(replies) bool) (replies, error) {
	return g.askUnless(ctx, g.closing, op, enough)
}

// askUnless is ask for clean-up too, which passes no channel and outlasts Close.
func (g *group) askUnless(ctx context.Context, closing <-chan struct{}, op *master.Op, enough func(replies) bool) (replies, error) {
	done := make(chan struct{})
	r := g.start(op, enough, func(replies) { close(done) })
	select {
	case <-done:
		return r.replies, nil
	case <-closing:
		return nil, ErrClosed
	case <-ctx.Done():
		r.mu.Lock()
		defer r.mu.Unlock()
		return nil, gaveUp(ctx, g.noQuorum(r.replies))
	}
}

// askAll waits for every master to reply, fail or time out.
func (g *group) askAll(op *master.Op) replies {
	rs, _ := g.askUnless(context.Background(), nil, op, replies.complete)
	return rs
}
