package scenario

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/redlock"
)

// steady measures a load on healthy servers, for some units of the run's duration.
func steady(l load, units time.Duration) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		return t.measure(ctx, l, t.config(), units*t.Duration)
	}
}

func (t *trial) measure(ctx context.Context, l load, config peer.Config, d time.Duration) (result.Figures, error) {
	warmUp, w := l.newWindow(), l.newWindow()
	idle := liveBytes()
	clients, err := t.open(ctx, l.clients, config)
	if err != nil {
		return nil, err
	}
	// Both readings are taken with no call under way, so that every call belongs
	// to a grant that is counted. The warm-up is therefore part of the costs.
	before, err := t.meter(ctx)
	if err != nil {
		return nil, err
	}
	tr := l.start(ctx, clients, warmUp)
	tr.warmUp(ctx, d/6)
	tr.record(w)
	sleep(ctx, d)
	tr.stop()
	after, err := t.meter(ctx)

	f := w.figures()
	after.perGrant(f, before, float64(warmUp.grants+w.grants))
	if !l.oneName {
		f[result.Memory] = max(0, liveBytes()-idle) / 1024
	}
	runtime.KeepAlive([]*window{warmUp, w}) // they were part of idle
	return f, err
}

// countRounds measures a load with an observer, which the other scenarios go without.
func countRounds(l load) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		var counter roundCounter
		config := t.config()
		config.Observer = &counter
		f, err := t.measure(ctx, l, config, t.Duration)
		if err != nil {
			return nil, err
		}
		if counter.grants.Load() == 0 {
			return nil, errors.New("the observer heard of no grant")
		}
		f[result.OneRound] = 100 * float64(counter.inOneRound.Load()) / float64(counter.grants.Load())
		return f, nil
	}
}

type roundCounter struct{ grants, inOneRound atomic.Int64 }

func (c *roundCounter) ObserveAcquire(e redlock.AcquireEvent) {
	if e.Err == nil {
		c.grants.Add(1)
	}
	if e.Rounds == 1 {
		c.inOneRound.Add(1)
	}
}

func (*roundCounter) ObserveLease(redlock.LeaseEvent)   {}
func (*roundCounter) ObserveMaster(redlock.MasterEvent) {}
