package redlock

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
)

// attemptPermits tries for any one of a semaphore's permits.
//
// Each permit is a lock of its own. Counting holders on each master would be
// unsound: with two permits on three masters, three clients can each win two.
func (c *Client) attemptPermits(ctx context.Context, r *request, ticket, hint string) (*Lease, error) {
	permits := r.locks()
	take := func(permit int) (*Lease, error) {
		lease, err := c.attempt(ctx, r, permits[permit:permit+1:permit+1], ticket)
		if err == nil {
			lease.permit = permit
		}
		return lease, err
	}

	guess := slices.Index(permits, hint)
	if guess < 0 {
		guess = rand.IntN(len(permits))
	}
	lease, reason := take(guess)
	if !errors.Is(reason, ErrHeld) {
		return lease, reason
	}
	free, err := c.peek(ctx, permits, ticket)
	if err != nil {
		return nil, err
	}
	rand.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	for _, permit := range free {
		lease, err := take(permit)
		if !errors.Is(err, ErrHeld) {
			return lease, err
		}
		if isSplit(err) {
			reason = err
		}
	}
	return nil, reason
}

// peek keeps ticket in each name's queue, and returns the indexes of the names
// for which it might win a vote now.
func (c *Client) peek(ctx context.Context, names []string, ticket string) ([]int, error) {
	g := c.group
	op := master.NewKeys(c.config.prefix, names).Peek(ticket)
	rs, err := g.ask(ctx, op, func(rs replies) bool { return rs.heard() != quorum.Pending })
	if err != nil {
		return nil, err
	}
	if rs.heard() != quorum.Won {
		return nil, g.noQuorum(rs)
	}
	votes := map[int]int{}
	for _, r := range rs {
		if r.Status == master.Numbers {
			for _, i := range r.Detail.Numbers {
				votes[int(i)]++
			}
		}
	}
	var free []int
	for i := range names {
		if votes[i] > 0 && votes[i]+rs.count(master.Pending) >= g.majority {
			free = append(free, i)
		}
	}
	return free, nil
}
