// Package kubelock has client-go's leaderelection package elect through
// Redfence, across clusters or with no API server.
//
// The election is one lock, whose TTL is the elector's LeaseDuration in whole
// seconds. Keep that well above RenewDeadline plus RetryPeriod, which is how
// long a leader that is cut off goes on, and within the client's max TTL.
//
// A leader can still be paused past its term, so each term has a fencing token:
// get it from [Lock.Lease], and pass it to storage that checks it.
package kubelock

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/redlock"
)

// resource stands in errors, which client-go tells apart by their API status.
var resource = schema.GroupResource{Group: "redfence", Resource: "locks"}

// A Lock is a [resourcelock.Interface]. It serves one LeaderElector at a time,
// and is safe for concurrent use.
type Lock struct {
	client         *redlock.Client
	name, identity string

	mu   sync.Mutex
	term term
}

// A term lasts from a grant until the elector stops leading, even if its lease
// is lost before that. Between terms it is zero.
type term struct {
	lease   *redlock.Lease
	record  resourcelock.LeaderElectionRecord // the latest that was written
	failing bool                              // the latest renewal failed
}

// New returns a candidate's lock on name, without contacting the masters. The
// identity is a label: two candidates with the same one still exclude each other.
func New(client *redlock.Client, name, identity string) *Lock {
	return &Lock{client: client, name: name, identity: identity}
}

// Lease gives the leader its lease, which has the token. Pass the context that
// OnStartedLeading got, so that work left from one term cannot get the token of
// the next. Outside a term the error matches [election.ErrNotLeader].
//
// client-go takes up to RenewDeadline to act on a lost lease. Work under
// [redlock.Lease.Within] stops as soon as the loss is known.
func (l *Lock) Lease(ctx context.Context) (*redlock.Lease, error) {
	lease := l.current().lease
	if lease == nil {
		return nil, election.ErrNotLeader
	}
	if err := errors.Join(ctx.Err(), lease.Err()); err != nil {
		return nil, fmt.Errorf("%w: %w", election.ErrNotLeader, err)
	}
	return lease, nil
}

// Create begins a term. If the lock is held, the error is an AlreadyExists.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if err := l.check(record); err != nil {
		return err
	}
	// client-go would take a new lease for a renewal, and lead on as if nobody had come in between.
	if l.current().lease != nil {
		return fmt.Errorf("%w: this candidate has not stopped leading since its last grant", apierrors.NewAlreadyExists(resource, l.name))
	}
	err := l.acquire(ctx, record)
	if errors.Is(err, redlock.ErrHeld) {
		return fmt.Errorf("%w: %w", apierrors.NewAlreadyExists(resource, l.name), err)
	}
	return err
}

// Update renews the term, or begins one, or with no holder in the record ends
// it. If the lock is another's or the lease was lost, the error is a Conflict.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if record.HolderIdentity == "" {
		return l.release(ctx) // never a Conflict, which client-go would repeat without a pause
	}
	err := l.check(record)
	if err != nil {
		return err
	}
	if lease := l.current().lease; lease != nil {
		err = l.renew(ctx, lease, record)
	} else {
		err = l.acquire(ctx, record)
	}
	if errors.Is(err, redlock.ErrHeld) || errors.Is(err, redlock.ErrLost) {
		return conflict{apierrors.NewConflict(resource, l.name, err), err}
	}
	return err
}

// A conflict matches its cause too.
type conflict struct {
	*apierrors.StatusError
	cause error
}

func (c conflict) Unwrap() error { return c.cause }

func (l *Lock) acquire(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	lease, err := l.client.TryAcquire(ctx, l.name, redlock.WithTTL(ttl(record)), redlock.WithOwner(l.identity))
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.term = term{lease: lease, record: record}
	return nil
}

func (l *Lock) renew(ctx context.Context, lease *redlock.Lease, record resourcelock.LeaderElectionRecord) error {
	err := lease.Extend(ctx, ttl(record))
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.term.lease != lease:
	case err == nil:
		l.term = term{lease: lease, record: record}
	case !errors.Is(err, context.Canceled): // which is the elector's own end
		l.term.failing = true
	}
	return err
}

func (l *Lock) release(ctx context.Context) error {
	// When renewal has failed, client-go releases first, and ends the leader's context
	// only afterwards. A release would let a successor in too soon, or hang past the lease.
	t := l.endTerm()
	if t.lease == nil || t.failing {
		t.leave()
		return nil
	}
	if err := t.lease.Release(ctx); !errors.Is(err, redlock.ErrLost) {
		return err
	}
	return nil
}

// leave ends the lease, and leaves the lock taken until it expires.
func (t term) leave() {
	if t.lease != nil {
		_, _ = t.lease.Detach() // fails only if it has ended
	}
}

func (l *Lock) endTerm() term {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.term
	l.term = term{}
	return t
}

func (l *Lock) current() term {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.term
}

// RecordEvent is how the lock learns that its elector has stopped leading. It records nothing.
func (l *Lock) RecordEvent(event string) {
	if event == "stopped leading" {
		l.endTerm().leave()
	}
}

// Identity returns the candidate's label.
func (l *Lock) Identity() string { return l.identity }

// Describe names the lock in client-go's log.
func (l *Lock) Describe() string { return "redfence/" + l.name }
