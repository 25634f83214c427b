package scenario

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

const (
	permitCallers = 50
	permitHold    = 50 * time.Millisecond
)

// besidePlain measures a load of plain locks on distinct names, and then the
// same load on one name of another kind, on which some leases are taken first.
func besidePlain(l load, kind func(*peer.Config), taken int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		plain, err := t.measure(ctx, l, t.config(), t.Duration)
		if err != nil {
			return nil, err
		}
		config, l := t.config(), l
		config.TTL, l.shareName = time.Minute, true
		kind(&config)
		if err := t.fill(ctx, config, taken); err != nil {
			return nil, err
		}
		f, err := t.measure(ctx, l, config, t.Duration)
		if err == nil {
			f[result.UsualCycles] = plain[result.Cycles]
		}
		return f, err
	}
}

// fill takes the shared name n times.
func (t *trial) fill(ctx context.Context, config peer.Config, n int) error {
	clients, err := t.open(ctx, 1, config)
	for i := 0; i < n && err == nil; i++ {
		_, err = clients[0].Acquire(ctx, sharedName)
	}
	return err
}

// idleWaiters counts what clients cost the masters while they wait for a lock,
// or for a full semaphore.
func idleWaiters(permits int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		config := t.config()
		config.TTL, config.Permits = time.Minute, permits
		if err := t.fill(ctx, config, max(permits, 1)); err != nil {
			return nil, err
		}
		clients, err := t.open(ctx, permitCallers, config)
		if err != nil {
			return nil, err
		}
		var waiters sync.WaitGroup
		defer waiters.Wait()
		waiting, stop := context.WithCancel(ctx)
		defer stop()
		for _, client := range clients {
			waiters.Go(func() { _, _ = client.Acquire(waiting, sharedName) }) // it ends with the trial
		}
		sleep(ctx, t.Duration/2)
		before, errBefore := t.meter(ctx)
		began := time.Now()
		sleep(ctx, t.Duration)
		after, errAfter := t.meter(ctx)
		seconds := time.Since(began).Seconds()
		return result.Figures{
			result.CommandRate: (after.servers.Commands - before.servers.Commands) / seconds / float64(len(t.rig.Addrs)),
			result.ServingCPU:  100 * (after.servers.CPU - before.servers.CPU) / seconds,
		}, errors.Join(errBefore, errAfter, before.serversErr, after.serversErr)
	}
}
