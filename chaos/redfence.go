package chaos

import (
	"context"
	"time"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

const ownLock = "redfence"

// driftFactor is the allowance that every lock under test has to make.
const driftFactor = 0.01

type redfenceClient struct{ *redlock.Client }

func openRedfence(s Settings) (Client, error) {
	urls := make([]string, len(s.Masters))
	for i, addr := range s.Masters {
		urls[i] = "redis://:" + cluster.Password + "@" + addr
	}
	// The node timeout shrinks with the TTLs, or no fault would outlast it.
	client, err := redlock.Open(urls,
		redlock.WithMaxTTL(s.MaxTTL), redlock.WithClock(s.Clock), redlock.WithNodeTimeout(s.MaxTTL/2))
	if err != nil {
		return nil, err
	}
	return redfenceClient{client}, nil
}

func (c redfenceClient) Acquire(ctx context.Context, r Request) (Lease, error) {
	opts := []redlock.LockOption{redlock.WithTTL(r.TTL)}
	if r.Permits > 0 {
		opts = append(opts, redlock.WithPermits(r.Permits))
	}
	return c.acquire(ctx, r.Names, opts...)
}

func (c redfenceClient) AcquireShared(ctx context.Context, r Request) (Lease, error) {
	return c.acquire(ctx, r.Names, redlock.WithTTL(r.TTL), redlock.WithShared())
}

func (c redfenceClient) acquire(ctx context.Context, names []string, opts ...redlock.LockOption) (Lease, error) {
	lease, err := c.AcquireAll(ctx, names, opts...)
	if err != nil {
		return nil, err
	}
	return lease, nil
}

// lead serves one term of a real election, which also tests automatic renewal.
func (c redfenceClient) lead(ctx context.Context, name string, ttl time.Duration, term func(fencing.Token, func() bool)) error {
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	e := election.New(c.Client, name, "candidate", redlock.WithTTL(ttl))
	return e.Run(ctx, func(_ context.Context, token fencing.Token) error {
		defer resign()
		term(token, func() bool { return e.IsLeader(context.Background()) == nil })
		return nil
	})
}
