package peer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// ceilingQueue bounds how far a slow master may fall behind the majority.
const ceilingQueue = 4096

// ceilingClient does the least that any Redlock must: a write and a delete on
// every master. Whatever is waiting for a master goes out as one pipeline.
type ceilingClient struct {
	connections
	config  Config
	queues  []chan bareCall
	senders sync.WaitGroup
}

type bareCall struct {
	key   string
	del   bool
	votes chan<- bool
}

func openCeiling(c Config) (Client, error) {
	cs, err := connect(c.Addrs, true)
	if err != nil {
		return nil, err
	}
	client := &ceilingClient{connections: cs, config: c}
	for _, master := range cs {
		queue := make(chan bareCall, ceilingQueue)
		client.queues = append(client.queues, queue)
		client.senders.Go(func() { sendBatches(master, queue, c.ttl()) })
	}
	return client, nil
}

func sendBatches(master *redis.Client, queue <-chan bareCall, ttl time.Duration) {
	ctx, pipe := context.Background(), master.Pipeline()
	var batch []bareCall
	for first := range queue {
		batch = append(batch[:0], first)
		for range len(queue) {
			batch = append(batch, <-queue)
		}
		for _, call := range batch {
			if call.del {
				pipe.Del(ctx, call.key)
			} else {
				pipe.SetArgs(ctx, call.key, "x", redis.SetArgs{Mode: "NX", TTL: ttl})
			}
		}
		cmds, _ := pipe.Exec(ctx) // each command carries its own error
		for i, call := range batch {
			call.votes <- cmds[i].Err() == nil
		}
	}
}

func (c *ceilingClient) ask(key string, del bool) error {
	votes := make(chan bool, len(c.queues))
	for _, queue := range c.queues {
		queue <- bareCall{key, del, votes}
	}
	ayes := 0
	for range c.queues {
		if <-votes {
			ayes++
		}
		if ayes > len(c.queues)/2 {
			return nil
		}
	}
	return errors.New("no majority")
}

func (c *ceilingClient) Acquire(_ context.Context, name string) (Lease, error) {
	lease := ceilingLease{c, c.config.Prefix + name}
	return lease, c.ask(lease.key, false)
}

func (c *ceilingClient) Close() error {
	for _, queue := range c.queues {
		close(queue)
	}
	c.senders.Wait()
	return c.connections.Close()
}

type ceilingLease struct {
	client *ceilingClient
	key    string
}

func (ceilingLease) Valid() bool { return true }

func (l ceilingLease) Release(context.Context) error { return l.client.ask(l.key, true) }
