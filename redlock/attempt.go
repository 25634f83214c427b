package redlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
)

// attempt runs the protocol's Acquire once. If it fails, it releases.
func (c *Client) attempt(ctx context.Context, r *request, names []string, ticket string) (lease *Lease, err error) {
	g := c.group
	a := master.NewAttempt(master.NewKeys(c.config.prefix, names), r.owner)
	defer func() {
		switch {
		case err == nil:
		case ticket != "" && (ctx.Err() != nil || errors.Is(err, ErrClosed)):
			g.send(a.Release(r.ttl, ticket)) // the wait is over, so the ticket goes too
		default:
			g.send(a.Yield(r.ttl, ticket))
		}
	}()

	// 1. Read the clock, then ask every master for its vote.
	start := c.config.clock.Now()
	v := newVote(g)
	if acquire := a.Acquire(r.ttl, ticket).To(v); r.nextTicket == "" {
		g.send(acquire)
	} else {
		g.send(acquire, a.Peek(r.nextTicket))
	}

	// 2. The highest of the first majority of votes is the candidate.
	ballot, err := v.await(ctx, (*vote).hasCandidate)
	rounds := 1

	// 3. Unless a majority voted exactly that, have it confirmed.
	if err == nil && ballot.Candidate() != 0 && ballot.Result() != quorum.Won {
		rounds++
		g.send(a.Confirm(ballot.Candidate()).To((*confirmation)(v)))
		ballot, err = v.await(ctx, (*vote).isDecided)
	}
	if err != nil {
		return nil, err
	}
	if ballot.Result() != quorum.Won {
		return nil, v.failure(names)
	}

	// 4. The validity counts from step 1.
	lease = &Lease{
		client: c, request: r, names: names, attempt: a, ticket: ticket,
		token: fencing.Token(ballot.Candidate()), votes: ballot.Backers(), rounds: rounds,
		until: start.Add(clock.Validity(r.ttl, c.config.driftFactor)),
	}
	if !lease.begin(ctx, start) {
		return nil, &QuorumError{
			Masters: g.explain(v.snapshot()),
			reason:  fmt.Sprintf("the votes took %v, too long for a TTL of %v", rounded(-start.Left(c.config.clock.Now())), r.ttl),
		}
	}
	return lease, nil
}

// A vote gathers the replies to both rounds of one attempt. A late vote still
// counts during the second round.
type vote struct {
	group *group
	wake  chan struct{}

	mu      sync.Mutex
	ballot  quorum.Ballot
	replies replies          // the latest that says something, from either round
	awaited func(*vote) bool // nil while nobody waits
}

func newVote(g *group) *vote {
	n := len(g.masters)
	return &vote{group: g, wake: make(chan struct{}, 1), ballot: quorum.NewBallot(n), replies: make(replies, n)}
}

// Receive implements [master.Sink] for the first round.
func (v *vote) Receive(index int, r master.Reply) {
	v.mu.Lock()
	defer v.mu.Unlock()
	r = v.replies.distinct(index, r)
	v.replies[index] = r
	if r.Status == master.Voted {
		v.ballot.Vote(index, r.Vote)
	} else {
		v.ballot.Refuse(index)
	}
	v.notify()
}

// A confirmation is a vote as the sink of its second round.
type confirmation vote

// Receive implements [master.Sink].
func (c *confirmation) Receive(index int, r master.Reply) {
	v := (*vote)(c)
	v.mu.Lock()
	defer v.mu.Unlock()
	r = v.replies.distinct(index, r)
	if first := v.replies[index]; first.Status == master.Voted && r.Status != master.OK {
		r.State = first.State // its vote may still count, so its server stays known
		v.replies[index] = r
	} else if r.Status == master.OK {
		v.replies[index] = r
	}
	v.ballot.Confirm(index, r.Status == master.OK)
	v.notify()
}

func (v *vote) notify() {
	if v.awaited != nil && v.awaited(v) {
		v.awaited = nil
		signal(v.wake)
	}
}

// hasCandidate reports whether the first round is over: a majority has voted,
// or none can and it is clear whether that means held or no quorum.
func (v *vote) hasCandidate() bool {
	return v.ballot.Candidate() != 0 || v.ballot.Result() == quorum.Lost && v.replies.heard() != quorum.Pending
}

func (v *vote) isDecided() bool { return v.ballot.Result() != quorum.Pending }

// await returns the ballot once done holds.
func (v *vote) await(ctx context.Context, done func(*vote) bool) (quorum.Ballot, error) {
	v.mu.Lock()
	v.awaited = done
	v.notify()
	v.mu.Unlock()
	select {
	case <-v.wake:
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.ballot, nil
	case <-ctx.Done():
		return quorum.Ballot{}, gaveUp(ctx, v.group.noQuorum(v.snapshot()))
	case <-v.group.closing:
		return quorum.Ballot{}, ErrClosed
	}
}

func (v *vote) snapshot() replies {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.replies)
}

// failure says why the vote was lost: held if a majority of voting masters
// answered and one of them said so, and otherwise no quorum.
func (v *vote) failure(names []string) error {
	rs := v.snapshot()
	if rs.heard() == quorum.Won && rs.count(master.Held, master.Queued) > 0 {
		return v.group.held(names, rs)
	}
	err := v.group.noQuorum(rs)
	if failed, ok := errors.AsType[*QuorumError](err); ok && rs.heard() == quorum.Won {
		failed.reason, failed.split = "too few masters confirmed the token", true
	}
	return err
}
