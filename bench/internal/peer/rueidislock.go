package peer

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/redfence/redfence/bench/internal/rig"
)

type rueidisClient struct{ locker rueidislock.Locker }

func openRueidislock(c Config) (Client, error) {
	o, err := rig.Options(c.Addrs[0])
	if err != nil {
		return nil, err
	}
	client := rueidis.ClientOption{
		InitAddress: []string{o.Addr}, ForceSingleClient: true,
		Username: o.Username, Password: o.Password, SelectDB: o.DB, TLSConfig: o.TLSConfig,
	}
	if o.Network == "unix" {
		client.DialCtxFn = func(ctx context.Context, path string, d *net.Dialer, _ *tls.Config) (net.Conn, error) {
			return d.DialContext(ctx, "unix", path)
		}
	}
	locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption:   client,
		KeyPrefix:      c.Prefix + "rueidislock",
		KeyValidity:    c.TTL,
		ExtendInterval: c.TTL / 3,
		KeyMajority:    1,
		NoLoopTracking: true,
		TryNextAfter:   time.Second, // the default, 20 ms, fails every call on a slow link
	})
	if err != nil {
		return nil, err
	}
	return rueidisClient{locker}, nil
}

func (c rueidisClient) Acquire(ctx context.Context, name string) (Lease, error) {
	// rueidislock ends the lease with the context that it waited on.
	wait, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, cancel)()
	held, release, err := c.locker.WithContext(wait, name)
	if err != nil {
		cancel()
		return nil, err
	}
	return rueidisLease{held, release, cancel}, nil
}

func (c rueidisClient) Close() error {
	c.locker.Close()
	return nil
}

type rueidisLease struct {
	held            context.Context
	release, cancel context.CancelFunc
}

func (l rueidisLease) Valid() bool { return l.held.Err() == nil }

func (l rueidisLease) Release(context.Context) error {
	l.release()
	l.cancel()
	return nil
}
