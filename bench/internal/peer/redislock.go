package peer

import (
	"context"
	"time"

	"github.com/bsm/redislock"
)

type redislockClient struct {
	connections
	renewer
	config Config
	locks  *redislock.Client
}

func openRedislock(c Config) (Client, error) {
	cs, err := connect(c.Addrs[:1], true)
	if err != nil {
		return nil, err
	}
	return &redislockClient{cs, newRenewer(c), c, redislock.New(cs[0])}, nil
}

func (c *redislockClient) Acquire(ctx context.Context, name string) (Lease, error) {
	ttl := c.config.ttl()
	retry := &backoff{tried: time.Now()}
	lock, err := c.locks.Obtain(ctx, c.config.Prefix+name, ttl, &redislock.Options{RetryStrategy: retry})
	if err != nil {
		return nil, err
	}
	return c.keep(redislockLock{lock, ttl}, retry.tried.Add(ttl)), nil
}

func (c *redislockClient) Close() error {
	c.stop()
	return c.connections.Close()
}

// backoff also notes when the last try began, since redislock does not date its locks.
type backoff struct{ tried time.Time }

func (b *backoff) NextBackoff() time.Duration {
	pause := shortRetry()
	b.tried = time.Now().Add(pause)
	return pause
}

type redislockLock struct {
	lock *redislock.Lock
	ttl  time.Duration
}

func (l redislockLock) extend(ctx context.Context) (time.Time, bool) {
	until := time.Now().Add(l.ttl)
	return until, l.lock.Refresh(ctx, l.ttl, nil) == nil
}

func (l redislockLock) release(ctx context.Context) error { return l.lock.Release(ctx) }
