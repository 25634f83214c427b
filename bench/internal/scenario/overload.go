package scenario

import (
	"context"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

const (
	crowd       = 100_000
	usualCrowd  = 64
	crowdLeases = 20
	crowdTTL    = 3 * time.Second
)

// overload has a crowd acquire through a client that also renews leases.
func overload(ctx context.Context, t *trial) (result.Figures, error) {
	config := t.config()
	config.TTL, config.Renew = crowdTTL, true
	clients, err := t.open(ctx, 1, config)
	if err != nil {
		return nil, err
	}
	leases := make([]peer.Lease, crowdLeases)
	if err := acquireMany(ctx, clients[0], leases); err != nil {
		return nil, err
	}
	// The window takes in the crowd's arrival, and whatever is left to do after its time.
	run := func(callers int, d time.Duration) result.Figures {
		l := load{clients: 1, callers: callers}
		w := l.newWindow()
		tr := l.start(ctx, clients, w)
		sleep(ctx, d)
		tr.stopped.Store(true)
		defer time.AfterFunc(patience, tr.cancel).Stop()
		tr.running.Wait()
		tr.stop()
		return w.figures()
	}
	usual := run(usualCrowd, t.Duration)
	f := run(crowd, max(t.Duration, 2*crowdTTL))
	f[result.UsualCycles], f[result.Lost] = usual[result.Cycles], countLost(ctx, leases)
	return f, nil
}

// countLost releases leases, and counts those that had not lasted.
func countLost(ctx context.Context, leases []peer.Lease) (lost float64) {
	for _, lease := range leases {
		if !lease.Valid() || lease.Release(ctx) != nil {
			lost++
		}
	}
	return lost
}
