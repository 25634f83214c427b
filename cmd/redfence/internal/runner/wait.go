package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redfence/redfence/redlock"
)

// Forever is the wait that has no limit.
const Forever time.Duration = -1

// quietWait is how long a wait goes without an explanation.
const quietWait = time.Second

// A Request is the lock that a command needs.
type Request struct {
	Client  *redlock.Client
	Names   []string
	Options []redlock.LockOption
	Wait    time.Duration // zero for one try, or Forever
}

// acquire waits for the lock, and says why once that takes long. It ends with
// the reason itself, so that a lock that is held is never taken for an outage.
func (q Request) acquire(ctx context.Context, say func(string, ...any)) (*redlock.Lease, error) {
	start := time.Now()
	// As with flock, even the shortest wait gets a free lock.
	lease, first := q.Client.TryAcquireAll(ctx, q.Names, q.Options...)
	if first == nil || errors.Is(first, redlock.ErrConfig) || q.Wait != Forever && time.Since(start) >= q.Wait {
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
