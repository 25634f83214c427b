package peer

import (
	"context"
	"math"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
)

type redsyncClient struct {
	connections
	renewer
	config Config
	sync   *redsync.Redsync
	opts   []redsync.Option
}

func openRedsync(c Config) (Client, error) { return openRedsyncWith(c, false) }

func openRetryingRedsync(c Config) (Client, error) { return openRedsyncWith(c, true) }

func openTunedRedsync(c Config) (Client, error) {
	return openRedsyncWith(c, true, redsync.WithFailFast(true))
}

func openRedsyncWith(c Config, tuned bool, opts ...redsync.Option) (Client, error) {
	cs, err := connect(c.Addrs, tuned)
	if err != nil {
		return nil, err
	}
	var pools []redsyncredis.Pool
	for _, client := range cs {
		pools = append(pools, goredis.NewPool(client))
	}
	if tuned {
		opts = append(opts, redsync.WithTries(math.MaxInt),
			redsync.WithRetryDelayFunc(func(int) time.Duration { return shortRetry() }))
	}
	if c.TTL != 0 {
		opts = append(opts, redsync.WithExpiry(c.TTL))
	}
	return &redsyncClient{connections: cs, renewer: newRenewer(c), config: c, sync: redsync.New(pools...), opts: opts}, nil
}

func (c *redsyncClient) Acquire(ctx context.Context, name string) (Lease, error) {
	mutex := c.sync.NewMutex(c.config.Prefix+name, c.opts...)
	if err := mutex.LockContext(ctx); err != nil {
		return nil, err
	}
	return c.keep(redsyncLock{mutex}, mutex.Until()), nil
}

func (c *redsyncClient) Close() error {
	c.stop()
	return c.connections.Close()
}

type redsyncLock struct{ mutex *redsync.Mutex }

func (l redsyncLock) extend(ctx context.Context) (time.Time, bool) {
	ok, _ := l.mutex.ExtendContext(ctx)
	return l.mutex.Until(), ok
}

func (l redsyncLock) release(ctx context.Context) error {
	_, err := l.mutex.UnlockContext(ctx)
	return err
}
