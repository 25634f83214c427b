package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Handle is adopted if there are no names. One try at that takes at most TryTime.
	Handle  string
	TryTime time.Duration
	// Check, unless it is nil, looks for a reason not to ask for the lock.
	Check func(context.Context) error
}

// try makes the first try. As with flock, even the shortest wait gets a free lock.
func (q Request) try(ctx context.Context) (*redlock.Lease, error) {
	if len(q.Names) == 0 {
		lease, err := q.Client.Adopt(ctx, q.Handle, append(q.Options, redlock.WithMaxWait(q.TryTime))...)
		if errors.Is(err, redlock.ErrLost) {
			err = fmt.Errorf("the handle has been used, or its lock has ended: %w", err)
		}
		return lease, err
	}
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
		if !errors.Is(err, redlock.ErrNoQuorum) || errors.Is(err, redlock.ErrDenied) || pause <= 0 {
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
	// The queue is no place for an heir, or for one who has not been checked.
	limit, adopts := q.QuorumWait, len(q.Names) == 0
	if q.Wait != 0 && (adopts || q.Check != nil) {
		limit = q.Wait
	}
	lease, first := q.tryThroughOutage(ctx, limit, say)
	if adopts || !errors.Is(first, redlock.ErrHeld) && !errors.Is(first, redlock.ErrNoQuorum) {
		return lease, first
	}
	opts := q.Options
	if q.Wait != Forever {
		left := q.Wait - time.Since(start)
		if left <= 0 {
			return nil, first
		}
		opts = append(opts, redlock.WithMaxWait(left))
	}

	waiting, cancel := context.WithCancel(ctx)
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
	lease, err := q.Client.AcquireAll(ctx, q.Names, opts...)
	cancel()
	explainer.Wait()
	if errors.Is(err, redlock.ErrNoQuorum) && errors.Is(first, redlock.ErrHeld) {
		// The time may have run out before the masters could answer.
		return q.Client.TryAcquireAll(ctx, q.Names, q.Options...)
	}
	return lease, err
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
