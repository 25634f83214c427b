// Package redlockotel turns a redlock client's events into OpenTelemetry
// metrics. It is a module of its own, so that only its users link OpenTelemetry.
//
// Lock names and owner labels are never attributes: there can be any number of them.
// The attributes are redfence.outcome, redfence.master and redfence.state. Each is
// also set without "redfence.", for queries that use the bare name.
package redlockotel

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/redfence/redfence/redlock"
)

// buckets reach from a round trip on loopback to a long wait, in seconds.
var buckets = metric.WithExplicitBucketBoundaries(.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300)

// staleAfter is how long a master stays in the gauge. An open client reports on each once a second.
const staleAfter = time.Minute

type sighting struct {
	state redlock.MasterState
	at    time.Time
}

type observer struct {
	grants, secondRounds, losses metric.Int64Counter
	waits, holds, calls          metric.Float64Histogram

	mu     sync.Mutex
	latest map[string]sighting
}

// New returns an observer for [redlock.WithObserver]. Several clients can share it.
func New(provider metric.MeterProvider) (redlock.Observer, error) {
	meter := provider.Meter("github.com/redfence/redfence/redlockotel")
	var errs []error
	counter := func(name, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithDescription(description))
		errs = append(errs, err)
		return c
	}
	seconds := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"), buckets)
		errs = append(errs, err)
		return h
	}
	o := &observer{
		grants:       counter("redfence.grants", "Leases granted."),
		secondRounds: counter("redfence.second_rounds", "Grants whose token had to be confirmed."),
		losses:       counter("redfence.losses", "Leases that ended before their release."),
		waits:        seconds("redfence.wait.duration", "Calls that asked for a lock."),
		holds:        seconds("redfence.hold.duration", "Leases, from grant to end."),
		calls:        seconds("redfence.master.duration", "Round trips to a master."),
		latest:       map[string]sighting{},
	}
	_, err := meter.Int64ObservableGauge("redfence.master.state",
		metric.WithDescription("1 for the state in which a master was last heard."), metric.WithInt64Callback(o.reportStates))
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *observer) ObserveAcquire(e redlock.AcquireEvent) {
	ctx, outcome := context.Background(), "other"
	switch {
	case e.Err == nil:
		outcome = "granted"
		o.grants.Add(ctx, 1)
		o.secondRounds.Add(ctx, int64(e.Rounds-1))
	case errors.Is(e.Err, redlock.ErrHeld):
		outcome = "held"
	case errors.Is(e.Err, redlock.ErrNoQuorum):
		outcome = "no-quorum"
	}
	o.waits.Record(ctx, e.Waited.Seconds(), metric.WithAttributes(named("outcome", outcome)...))
}

func (o *observer) ObserveLease(e redlock.LeaseEvent) {
	o.holds.Record(context.Background(), e.Held.Seconds())
	o.losses.Add(context.Background(), oneIf(e.Err != nil)) // a zero too, so that the first loss shows as a rise
}

func (o *observer) ObserveMaster(e redlock.MasterEvent) {
	o.calls.Record(context.Background(), e.Took.Seconds(), inState(e.Addr, e.State))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latest[e.Addr] = sighting{e.State, time.Now()}
}

func (o *observer) reportStates(_ context.Context, gauge metric.Int64Observer) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for addr, latest := range o.latest {
		if time.Since(latest.at) > staleAfter {
			delete(o.latest, addr)
			continue
		}
		for _, state := range []redlock.MasterState{redlock.Voting, redlock.SittingOut, redlock.Down} {
			gauge.Observe(oneIf(state == latest.state), inState(addr, state))
		}
	}
	return nil
}

func inState(addr string, state redlock.MasterState) metric.MeasurementOption {
	return metric.WithAttributes(append(named("master", addr), named("state", string(state))...)...)
}

// named returns an attribute in our namespace, and under the bare name that older queries use.
func named(key, value string) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("redfence."+key, value), attribute.String(key, value)}
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
