package scenario

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

const idleClients, fewClients = 500, 10

// idleWaiters counts what clients cost the masters while they wait for a lock,
// or for a full semaphore. It lasts as long as a waiter's longest pause.
func idleWaiters(clients, permits int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		config := t.config()
		config.TTL, config.Permits = time.Minute, permits
		if err := t.fill(ctx, config, max(permits, 1)); err != nil {
			return nil, err
		}
		return t.idle(ctx, clients, config, 10*t.Duration, func(ctx context.Context, client peer.Client) error {
			_, err := client.Acquire(ctx, sharedName)
			return err
		})
	}
}

// idleWatchers does the same for clients that watch a leader.
func idleWatchers(clients int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		config := t.config()
		config.Renew = true
		if err := t.fill(ctx, config, 1); err != nil {
			return nil, err
		}
		return t.idle(ctx, clients, config, 6*t.Duration, func(ctx context.Context, client peer.Client) error {
			return client.(peer.Watcher).Watch(ctx, sharedName)
		})
	}
}

// idle measures the masters for d, while each of n clients is in wait.
func (t *trial) idle(ctx context.Context, n int, config peer.Config, d time.Duration, wait func(context.Context, peer.Client) error) (result.Figures, error) {
	clients, err := t.open(ctx, n, config)
	if err != nil {
		return nil, err
	}
	var waiters sync.WaitGroup
	defer waiters.Wait()
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, client := range clients {
		waiters.Go(func() { stop(fmt.Errorf("a client stopped waiting: %w", wait(waiting, client))) })
		sleep(ctx, t.Duration/200) // all at once, they would time out while they connect
	}
	sleep(ctx, 2*t.Duration)
	before, errBefore := t.meter(ctx)
	began := time.Now()
	sleep(ctx, d)
	after, errAfter := t.meter(ctx)
	seconds := time.Since(began).Seconds()
	return result.Figures{
		result.CommandRate: (after.servers.Commands - before.servers.Commands) / seconds / float64(len(t.rig.Addrs)),
		result.ServingCPU:  100 * (after.servers.CPU - before.servers.CPU) / seconds,
	}, errors.Join(errBefore, errAfter, before.serversErr, after.serversErr, context.Cause(waiting))
}
