package gocronlock

import (
	"context"
	"sync/atomic"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

// An Elector is for gocron.WithDistributedElector. It is safe for concurrent use.
type Elector struct {
	election *election.Election
	term     atomic.Pointer[term] // the latest
}

type term struct {
	ctx   context.Context
	token fencing.Token
}

// NewElector returns one candidate, as [election.New] does. It leads only while
// [Elector.Run] runs.
func NewElector(client *redlock.Client, name, candidate string, opts ...redlock.LockOption) *Elector {
	return &Elector{election: election.New(client, name, candidate, opts...)}
}

// Run campaigns until ctx ends, or until an error that waiting cannot mend. It
// then hands over at once, so shut the scheduler down first.
func (e *Elector) Run(ctx context.Context) error {
	return e.election.Run(ctx, func(ctx context.Context, token fencing.Token) error {
		e.term.Store(&term{ctx, token})
		<-ctx.Done()
		return nil
	})
}

// Term gives a job the leader's token, and a context that ends with the term.
// On a follower it returns [election.ErrNotLeader]. It asks no master.
func (e *Elector) Term() (context.Context, fencing.Token, error) {
	t := e.term.Load()
	if t == nil || t.ctx.Err() != nil {
		return nil, 0, election.ErrNotLeader
	}
	return t.ctx, t.token, nil
}

// IsLeader implements gocron.Elector. It returns the error of [Elector.Term].
func (e *Elector) IsLeader(context.Context) error {
	_, _, err := e.Term()
	return err
}
