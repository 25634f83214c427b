package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redfence/redfence/redlock"
)

// Forever is the wait that has no limit.
const Forever time.Duration = -1

const (
	quietWait   = time.Second // how long a wait goes without an explanation
	outagePause = 250 * time.Millisecond
)

// A Request is the lock that a command needs.
type Request struct {
	Client  *redlock.Client
	Names   []string
	Options []redlock.LockOption
	Wait    time.Duration // zero for one try, or Forever
	// QuorumWait is how long that one try is repeated while there is no quorum.
	QuorumWait time.Duration
	// Check, unless it is nil, looks for a reason not to ask for the lock.
	Check func(context.Context) error
}

// try makes the first try. As with flock, even the shortest wait gets a free lock.
func (q Request) try(ctx context.Context) (*redlock.Lease, error) {
	if q.Check == nil {
		return q.Client.TryAcquireAll(ctx, q.Names, q.Options...)
	}
	unchecked := q.Check(ctx)
	if unchecked != nil && !errors.Is(unchecked, redlock.ErrNoQuorum) {
		return nil, unchecked
	}
	// Looking does not start a new group, so only a try tells an outage from that.
	lease, err := q.Client.TryAcquireAll(ctx, q.Names, q.Options...)
	if unchecked != nil && errors.Is(err, redlock.ErrHeld) {
		err = cmp.Or(q.Check(ctx), err)
	}
	return lease, err
}

// tryThroughOutage repeats the first try until a majority has answered it, for at most limit.
func (q Request) tryThroughOutage(ctx context.Context, limit time.Duration, say func(string, ...any)) (*redlock.Lease, error) {
	for start, said := time.Now(), false; ; {
		lease, err := q.try(ctx)
		pause := outagePause
		if limit != Forever {
			pause = min(pause, limit-time.Since(start))
		}
		if !errors.Is(err, redlock.ErrNoQuorum) || pause <= 0 {
			return lease, err
		}
		// A cron job that waits for a quorum and gets it has nothing to mail.
		if !said && q.QuorumWait == 0 && time.Since(start) >= quietWait {
			said = true
			say("waiting: %v", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// acquire waits for the lock, and says why once that takes long. It ends with
// the reason itself, so that a lock that is held is never taken for an outage.
func (q Request) acquire(ctx context.Context, say func(string, ...any)) (*redlock.Lease, error) {
	start := time.Now()
	limit := q.QuorumWait
	if q.Check != nil && q.Wait != 0 {
		limit = q.Wait // the queue is no place for one who has not been checked
	}
	lease, first := q.tryThroughOutage(ctx, limit, say)
	passing := errors.Is(first, redlock.ErrHeld) || errors.Is(first, redlock.ErrNoQuorum)
	if !passing || q.Wait != Forever && time.Since(start) >= q.Wait {
		return lease, first
	}

	waiting, cancel := context.WithCancel(ctx)
	if q.Wait != Forever {
		limit := time.AfterFunc(q.Wait-time.Since(start), cancel)
		defer limit.Stop()
	}
	var explainer sync.WaitGroup
	explainer.Go(func() {
		select {
		case <-time.After(quietWait - time.Since(start)):
			if reason := q.reason(waiting, first); waiting.Err() == nil {
				say("waiting: %v", reason)
			}
		case <-waiting.Done():
		}
	})
	lease, err := q.Client.AcquireAll(waiting, q.Names, q.Options...)
	cancel()
	explainer.Wait()

	if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
		return lease, err
	}
	if held, ok := errors.AsType[*redlock.HeldError](err); ok {
		return nil, held
	}
	if outage, ok := errors.AsType[*redlock.QuorumError](err); ok && errors.Is(first, redlock.ErrNoQuorum) {
		return nil, outage
	}
	// The time may have run out before the masters could answer.
	return q.Client.TryAcquireAll(ctx, q.Names, q.Options...)
}

// reason brings the first try's error up to date.
func (q Request) reason(ctx context.Context, first error) error {
	name := q.Names[0]
	if held, ok := errors.AsType[*redlock.HeldError](first); ok {
		name = held.Name
	}
	switch holder, err := q.Client.Inspect(ctx, name); {
	case errors.Is(err, redlock.ErrNoQuorum):
		return err
	case err != nil || holder.Foreign:
		return first
	default:
		return &redlock.HeldError{Name: name, Owner: holder.Owner, Left: holder.Left}
	}
}
