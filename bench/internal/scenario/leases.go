package scenario

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

const (
	leaseTTL     = 30 * time.Second
	leaseTakers  = 64
	leaseSetUp   = 10 * time.Minute
	releaseEvery = 100 // of so many leases one is released, to see that the servers agree
)

// renewing keeps n leases on one client.
func renewing(n int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		leases := make([]peer.Lease, n)
		idle := liveBytes()
		config := t.config()
		config.TTL, config.Renew = leaseTTL, true
		clients, err := t.open(ctx, 1, config)
		if err != nil {
			return nil, err
		}
		if err := acquireMany(ctx, clients[0], leases); err != nil {
			return nil, err
		}
		t.ready()
		f, err := t.watchHolding(ctx)
		if err != nil {
			return nil, err
		}

		// Every lease is asked first, since a library may build its context only then.
		for _, lease := range leases {
			lease.Valid()
		}
		var live []float64
		for range 3 { // one reading could fall into a burst of renewals
			sleep(ctx, min(time.Second, t.Hold/10))
			live = append(live, liveBytes())
		}
		f[result.Leases], f[result.LeaseBytes] = float64(n), (result.Median(live)-idle)/float64(n)

		f[result.Lost] = 0
		for i, lease := range leases {
			if !lease.Valid() || i%releaseEvery == 0 && lease.Release(ctx) != nil {
				f[result.Lost]++
			}
		}
		return f, nil
	}
}

func acquireMany(ctx context.Context, client peer.Client, leases []peer.Lease) error {
	ctx, cancel := context.WithTimeout(ctx, leaseSetUp)
	defer cancel()
	takers, ctx := errgroup.WithContext(ctx)
	for first := range leaseTakers {
		takers.Go(func() (err error) {
			for i := first; i < len(leases) && err == nil; i += leaseTakers {
				leases[i], err = client.Acquire(ctx, "lease:"+strconv.Itoa(i))
			}
			return err
		})
	}
	return takers.Wait()
}

// watchHolding measures the process while it does nothing but renew.
func (t *trial) watchHolding(ctx context.Context) (result.Figures, error) {
	before, errBefore := t.meter(ctx)
	began := time.Now()
	goroutines := []float64{float64(runtime.NumGoroutine())}
	for time.Since(began) < t.Hold && ctx.Err() == nil {
		sleep(ctx, 100*time.Millisecond)
		goroutines = append(goroutines, float64(runtime.NumGoroutine()))
	}
	held := time.Since(began).Seconds()
	after, errAfter := t.meter(ctx)
	f := result.Figures{
		result.HeldFor:    held,
		result.Goroutines: result.Median(goroutines), result.GoroutineMax: slices.Max(goroutines),
		result.HoldingCPU: 100 * (after.cpu - before.cpu) / held,
	}
	// On the user's masters, the trials that run side by side cannot be told apart.
	if before.serversErr == nil && after.serversErr == nil && len(t.Masters) == 0 {
		f[result.ServingCPU] = 100 * (after.servers.CPU - before.servers.CPU) / held
	}
	return f, errors.Join(errBefore, errAfter)
}
