package peer

import (
	"cmp"
	"context"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/redlock"
)

type redfenceClient struct {
	*redlock.Client
	opts []redlock.LockOption
}

func openRedfence(c Config) (Client, error) { return openRedfenceWith(c) }

func openTrustingRedfence(c Config) (Client, error) {
	return openRedfenceWith(c, redlock.WithTrustedPersistence())
}

func openRedfenceWith(c Config, opts ...redlock.Option) (Client, error) {
	var lockOpts []redlock.LockOption
	if c.Prefix != "" {
		// The state hash gets the prefix too, which makes this a group of its
		// own: another group on the same masters keeps its size and max TTL.
		opts = append(opts, redlock.WithPrefix(c.Prefix))
	}
	if c.TTL != 0 {
		opts, lockOpts = append(opts, redlock.WithMaxTTL(c.TTL)), append(lockOpts, redlock.WithTTL(c.TTL))
	}
	if c.Renew {
		lockOpts = append(lockOpts, redlock.WithAutoRenew())
	}
	if c.Shared {
		lockOpts = append(lockOpts, redlock.WithShared())
	}
	if c.Permits > 0 {
		lockOpts = append(lockOpts, redlock.WithPermits(c.Permits))
	}
	if c.Observer != nil {
		opts = append(opts, redlock.WithObserver(c.Observer))
	}
	client, err := redlock.Open(c.Addrs, opts...)
	if err != nil {
		return nil, err
	}
	return redfenceClient{client, lockOpts}, nil
}

func (c redfenceClient) Acquire(ctx context.Context, name string) (Lease, error) {
	lease, err := c.Client.Acquire(ctx, name, c.opts...)
	if err != nil {
		return nil, err
	}
	return redfenceLease{lease}, nil
}

type redfenceLease struct{ *redlock.Lease }

func (l redfenceLease) Valid() bool { return l.Context().Err() == nil }

// A Watcher follows the holder of a name until ctx ends.
type Watcher interface {
	Watch(ctx context.Context, name string) error
}

func (c redfenceClient) Watch(ctx context.Context, name string) error {
	var last error
	for _, err := range election.New(c.Client, name, "").Watch(ctx) {
		last = err
	}
	return cmp.Or(ctx.Err(), last)
}
