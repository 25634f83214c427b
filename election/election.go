// Package election picks one leader among processes, on top of a redlock lease.
//
// No two candidates lead at once, under the assumptions of package redlock. A
// leader can still be paused past its term, so each term has a fencing token:
// pass it with every write, to storage that checks it.
package election

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

var (
	// ErrNoLeader means that no majority of the masters shows a leader.
	ErrNoLeader = errors.New("no leader")

	// ErrNotLeader means that this Election does not lead.
	ErrNotLeader = errors.New("not the leader")
)

// An Election is one candidate's part in the election of a name. It is safe
// for concurrent use.
type Election struct {
	client *redlock.Client
	name   string
	opts   []redlock.LockOption

	mu   sync.Mutex
	term *redlock.Lease // the latest that lead was called under
}

// New returns the election of the lock called name, without contacting the
// masters. The candidate is a label that others see as [Leader.ID]. Ownership
// never rests on it: two candidates with one label still exclude each other.
// An Election that only watches need not call Run.
func New(client *redlock.Client, name, candidate string, opts ...redlock.LockOption) *Election {
	opts = slices.Concat(opts, []redlock.LockOption{redlock.WithOwner(candidate)})
	return &Election{client: client, name: name, opts: opts}
}

// Run campaigns, and calls lead for each term that it wins. The context that
// lead gets ends with ctx, and before the lease can. Run renews the lease until
// lead has returned, and then releases it, so a follower starts at once.
//
// After a lost term Run drops lead's error and campaigns again. It returns
// lead's result if lead returns while still leader, and an error that matches
// ctx's once ctx has ended. It also returns an error that waiting cannot mend,
// as [redlock.Client.Acquire] does.
func (e *Election) Run(ctx context.Context, lead func(context.Context, fencing.Token) error) error {
	for {
		var err error
		served, lost := false, false
		// Whatever the release finds, the term is over, so Do's error counts only without one.
		campaign := e.client.Do(ctx, e.name, func(term context.Context, lease *redlock.Lease) error {
			served = true
			lost, err = e.serve(term, lease, lead)
			return nil
		}, e.opts...)
		switch {
		case !served:
			return campaign
		case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
			return errors.Join(ctx.Err(), err)
		case ctx.Err() != nil || !lost:
			return err
		}
	}
}

// serve runs one term, and reports whether it was lost before lead returned.
func (e *Election) serve(term context.Context, lease *redlock.Lease, lead func(context.Context, fencing.Token) error) (lost bool, err error) {
	if lease.Names()[0] != e.name || lease.Shared() {
		return false, fmt.Errorf("%w: an election has one leader, so it takes no permits and is not shared", redlock.ErrConfig)
	}

	// A renewal settles the token that Leader reports. If this one fails, the next does it.
	_ = lease.Extend(term, lease.TTL())

	select {
	case <-term.Done():
		return true, nil
	default:
	}
	e.setTerm(lease)
	err = lead(term, lease.Token())
	return lease.Context().Err() != nil, err
}

func (e *Election) setTerm(lease *redlock.Lease) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.term = lease
}

// IsLeader returns nil while [Election.Run] holds the leadership, and otherwise
// [ErrNotLeader]. It asks no master. It makes an Election a gocron Elector.
//
// The answer can go stale at once, so it only saves needless work. Writes are
// made safe by the token.
func (e *Election) IsLeader(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e.mu.Lock()
	term := e.term
	e.mu.Unlock()
	if term == nil || term.Context().Err() != nil {
		return ErrNotLeader
	}
	return nil
}
