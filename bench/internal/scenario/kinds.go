package scenario

import (
	"context"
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
