package chaos

import (
	"context"
	"time"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

// driftFactor is the allowance that every lock under test has to make.
const driftFactor = 0.01

type redfenceClient struct{ *redlock.Client }

func openRedfence(s Settings) (Client, error) {
	// The node timeout shrinks with the TTLs, or no fault would outlast it.
	client, err := redlock.Open(s.Masters,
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
	lease, err := c.AcquireAll(ctx, r.Names, opts...)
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
