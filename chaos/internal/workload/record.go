package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// An entry keeps the runner's record of one acquire true at every instruction:
// its Until never claims a moment at which the lock may have let go.
type entry struct {
	*client
	id     int64
	record history.Acquire
	seen   time.Duration // the latest moment at which the lease is known to have been valid
}

func (l *lane) begin(w wish) *entry {
	now := l.clock.Now()
	e := &entry{client: l.client, id: l.ids.Add(1), record: history.Acquire{
		Client: l.Client, Workload: l.workload, Names: w.names, Permits: w.permits, Shared: w.shared,
		Call: now, Return: now, Outcome: history.Unknown,
	}}
	e.save()
	return e
}

func (e *entry) save() { e.send(Event{ID: e.id, Acquire: &e.record}) }

func (e *entry) refused(err error) {
	// A short line reaches the pipe whole or not at all.
	e.record.Return, e.record.Outcome, e.record.Error = e.clock.Now(), history.Refused, fmt.Sprintf("%.400v", err)
	e.save()
}

func (e *entry) granted(token fencing.Token, permit int) {
	e.record.Return, e.record.Outcome, e.record.Token, e.record.Permit = e.clock.Now(), history.OK, token, permit
}

func (e *entry) until(lease Lease) time.Duration { return e.clock.At(e.lockClock.Real(lease.Until())) }

// trust records the lease's whole validity. Left alone, a lease lasts that
// long even if its holder is killed.
func (e *entry) trust(lease Lease) {
	e.record.Until = max(e.seen, e.until(lease))
	e.save()
}

// distrust records only the validity that has already passed. It comes before
// any call that may end the lease.
func (e *entry) distrust(lease Lease) {
	now := e.clock.Now()
	e.validAt(min(now, e.until(lease)))
}

func (e *entry) validAt(t time.Duration) {
	e.seen = max(e.seen, t)
	e.record.Until = e.seen
	e.save()
}

func (e *entry) extend(ctx context.Context, lease Lease, ttl time.Duration) bool {
	e.distrust(lease)
	if lease.Extend(ctx, ttl) != nil {
		return false
	}
	e.trust(lease)
	return true
}

func (e *entry) release(ctx context.Context, lease Lease) {
	e.distrust(lease)
	_ = lease.Release(ctx) // under faults it often fails, and the lease is over either way
}

// access runs and records one read or write.
func (c *client) access(a history.Access) history.Access {
	id := c.ids.Add(1)
	a.Client, a.Call, a.Outcome = c.Client, c.clock.Now(), history.Unknown
	a.Return = a.Call
	c.send(Event{ID: id, Access: &a})
	a = c.store.Do(c.clock, a)
	c.send(Event{ID: id, Access: &a})
	return a
}
