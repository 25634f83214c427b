package workload

import (
	"context"
	"fmt"
	"time"
)

// The busy workload, over all clients.
const (
	busyLanes = 48
	busyRate  = 1200      // calls in a max TTL, or in a second if that is longer
	busyCalls = 1_000_000 // a long run goes slower, so that its history can be checked
)

// hurry takes many short leases, so that every fault meets requests in flight.
// There is a name for each lane, and a lane goes round its own and the next two:
// a name that is stuck then holds up only three lanes, and none is left unasked.
func (l *lane) hurry(ctx context.Context) {
	lanes := l.lanes(Busy) * l.Clients
	period := time.Duration(lanes) * max(max(l.MaxTTL, time.Second)/busyRate, l.Duration/busyCalls)
	sleep(ctx, l.between(0, period))
	for round := l.IntN(3); ctx.Err() == nil; round++ {
		next := time.Now().Add(period)
		name, ttl := fmt.Sprint("busy-", (l.twin*l.Clients+l.Client+round%3)%lanes), l.MaxTTL*3/10
		l.hold(ctx, wish{names: []string{name}, ttl: ttl}, func(_ *entry, lease Lease) {
			if l.IntN(10) == 0 {
				l.update(lease.Token(), ttl, period/4, change{name, 1})
			} else {
				time.Sleep(l.between(0, period/4))
			}
		})
		sleep(ctx, time.Until(next))
	}
}
