package chaos_test

import (
	"context"

	"github.com/redfence/redfence/chaos"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

// exclusive is Redfence without shared locks.
type exclusive struct{ *redlock.Client }

func open(s chaos.Settings, opts ...redlock.Option) (exclusive, error) {
	client, err := redlock.Open(s.Masters, append(opts, redlock.WithMaxTTL(s.MaxTTL), redlock.WithClock(s.Clock))...)
	return exclusive{client}, err
}

func (c exclusive) Acquire(ctx context.Context, r chaos.Request) (chaos.Lease, error) {
	return c.AcquireAll(ctx, r.Names, redlock.WithTTL(r.TTL))
}

func openFormat1(s chaos.Settings) (chaos.Client, error) { return open(s, redlock.WithFormat1()) }

// absentReaders has one flaw: a reader waits for writers and gets a good token,
// but leaves nothing behind that a writer would wait for.
type absentReaders struct{ exclusive }

func openAbsentReaders(s chaos.Settings) (chaos.Client, error) {
	client, err := open(s)
	return absentReaders{client}, err
}

func (c absentReaders) AcquireShared(ctx context.Context, r chaos.Request) (chaos.Lease, error) {
	lease, err := c.Acquire(ctx, r)
	if err != nil {
		return nil, err
	}
	reader := absentReader{yesLease(lease.Until()), lease.Token()}
	return reader, lease.Release(ctx)
}

type absentReader struct {
	yesLease
	token fencing.Token
}

func (r absentReader) Token() fencing.Token { return r.token }
