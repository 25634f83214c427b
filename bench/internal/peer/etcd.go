package peer

import (
	"context"
	"errors"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"
)

// etcdClient holds all its locks under one session, which is etcd's fastest
// use. Its goroutines therefore do not exclude each other on one name.
type etcdClient struct {
	client  *clientv3.Client
	session *concurrency.Session
}

func openEtcd(c Config) (Client, error) {
	client, err := clientv3.New(clientv3.Config{
		Endpoints: c.Addrs, Logger: zap.NewNop(),
		// gRPC allows no shorter interval for finding a frozen member.
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: time.Second,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	seconds := int(c.ttl().Seconds())
	lease, err := client.Grant(ctx, int64(seconds))
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	session, err := concurrency.NewSession(client, concurrency.WithLease(lease.ID), concurrency.WithTTL(seconds))
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return etcdClient{client, session}, nil
}

func (c etcdClient) Acquire(ctx context.Context, name string) (Lease, error) {
	mutex := concurrency.NewMutex(c.session, name)
	if err := mutex.Lock(ctx); err != nil {
		return nil, err
	}
	return etcdLease{mutex, c.session}, nil
}

func (c etcdClient) Close() error {
	c.session.Orphan() // revoking could hang on a frozen member, and the cluster ends with the trial
	if err := c.client.Close(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

type etcdLease struct {
	mutex   *concurrency.Mutex
	session *concurrency.Session
}

func (l etcdLease) Valid() bool {
	select {
	case <-l.session.Done():
		return false
	default:
		return true
	}
}

func (l etcdLease) Release(ctx context.Context) error { return l.mutex.Unlock(ctx) }
