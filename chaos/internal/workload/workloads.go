package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// The workloads. Every client also runs the probe, on a name of its own: that
// name is free, so it shows whether this client can still get a lock.
const (
	counter   = "counter"
	transfer  = "transfer"
	election  = "election"
	semaphore = "semaphore"
	readWrite = "read-write"
	Busy      = "busy"
)

// Names lists the workloads that can be chosen.
func Names() []string { return []string{counter, transfer, election, semaphore, readWrite, Busy} }

const (
	accounts = 4
	permits  = 2
)

// A lane runs one workload in one client, a round at a time.
type lane struct {
	*client
	*rand.Rand
	workload string
	twin     int // which of the client's lanes of that workload
}

// lanes returns how many lanes of a workload the client runs.
func (c *client) lanes(workload string) int {
	switch workload {
	case Busy:
		return (busyLanes + c.Clients - 1) / c.Clients
	case readWrite:
		return 2
	}
	return 1
}

func (l *lane) run(ctx context.Context) {
	if l.workload == Busy {
		l.hurry(ctx)
		return
	}
	round := map[string]func(context.Context){
		counter: l.count, transfer: l.transfer, election: l.campaign, semaphore: l.share, readWrite: l.readOrWrite, history.Probe: l.probe,
	}[l.workload]
	for ctx.Err() == nil {
		round(ctx)
		// The pause keeps a run light, and lets many acquires begin after others
		// have returned, which is when token order says something.
		sleep(ctx, l.between(l.MaxTTL/20, l.MaxTTL/2))
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (l *lane) between(least, most time.Duration) time.Duration {
	return least + time.Duration(l.Int64N(int64(most-least)))
}

func (l *lane) probe(ctx context.Context) {
	l.hold(ctx, wish{names: []string{fmt.Sprint("probe-", l.Client)}, ttl: l.MaxTTL / 4}, func(*entry, Lease) {})
}

func (l *lane) count(ctx context.Context) {
	ttl := l.ttl()
	l.hold(ctx, wish{names: []string{counter}, ttl: ttl}, func(e *entry, lease Lease) {
		l.update(lease.Token(), ttl, l.MaxTTL/50, change{counter, 1})
		// It goes on whatever Extend says, as a careless holder would.
		if l.IntN(4) == 0 {
			e.extend(ctx, lease, ttl)
			l.update(lease.Token(), ttl, l.MaxTTL/50, change{counter, 1})
		}
	})
}

// transfer locks two accounts, named in any order. Each is fenced apart, so a
// holder that oversleeps may leave a transfer half done, but undo no other.
func (l *lane) transfer(ctx context.Context) {
	pair, amount, ttl := l.Perm(accounts), 1+l.Int64N(100), l.ttl()
	from, to := fmt.Sprint("account-", pair[0]), fmt.Sprint("account-", pair[1])
	l.hold(ctx, wish{names: []string{from, to}, ttl: ttl}, func(_ *entry, lease Lease) {
		l.update(lease.Token(), ttl, l.MaxTTL/50, change{from, -amount}, change{to, amount})
	})
}

func (l *lane) share(ctx context.Context) {
	ttl := l.ttl()
	l.hold(ctx, wish{names: []string{"pool"}, ttl: ttl, permits: permits}, func(_ *entry, lease Lease) {
		l.update(lease.Token(), ttl, l.MaxTTL/6, change{fmt.Sprint("pool-", lease.Permit()), 1})
	})
}

// readOrWrite takes one of two pages, or both. A reader reads twice, so that the
// guard has to refuse one that oversleeps, and no other.
func (l *lane) readOrWrite(ctx context.Context) {
	pages, ttl := [][]string{{"page-0"}, {"page-0"}, {"page-1"}, {"page-1", "page-0"}}[l.IntN(4)], l.ttl()
	if l.IntN(4) == 0 {
		l.hold(ctx, wish{names: pages, ttl: ttl}, func(_ *entry, lease Lease) {
			l.update(lease.Token(), ttl, l.MaxTTL/20, change{pages[0], 1})
		})
		return
	}
	shared := l.lock.Share != nil
	l.hold(ctx, wish{names: pages, ttl: ttl, shared: shared}, func(e *entry, lease Lease) {
		read := history.Access{Resource: pages[0], Token: lease.Token(), Shared: shared}
		l.access(read)
		time.Sleep(l.between(l.MaxTTL/100, l.MaxTTL/8))
		if l.IntN(4) == 0 {
			e.extend(ctx, lease, ttl)
		}
		l.trap(l.workload, ttl)
		l.access(read)
	})
}

// campaign serves one term. Leaders have the longest TTL and follow one another
// closely, so that a master which forgets always has a lease to forget.
func (l *lane) campaign(ctx context.Context) {
	const name = "leader"
	ttl := l.MaxTTL
	serve := func(token fencing.Token, leading func() bool) {
		for end := time.Now().Add(l.between(ttl/4, ttl)); leading() && time.Now().Before(end) && ctx.Err() == nil; {
			l.update(token, ttl, l.MaxTTL/8, change{name, 1})
		}
	}
	if l.lock.Lead == nil {
		l.hold(ctx, wish{names: []string{name}, ttl: ttl}, func(e *entry, lease Lease) {
			serve(lease.Token(), func() bool { return e.until(lease)-l.clock.Now() > ttl*2/3 || e.extend(ctx, lease, ttl) })
		})
		return
	}

	wait, cancel := context.WithTimeout(ctx, l.patience())
	defer cancel()
	e := l.begin(wish{names: []string{name}})
	err := l.lock.Lead(wait, name, ttl, func(token fencing.Token, leading func() bool) {
		e.granted(token, 0)
		e.save()
		// The lock renews, and may give up, unseen: only a yes proves anything.
		serve(token, func() bool {
			asked := l.clock.Now()
			if !leading() {
				return false
			}
			e.validAt(asked)
			return true
		})
	})
	if e.record.Outcome != history.OK {
		e.refused(err)
	}
}

// ttl is mostly short, so that a stopped holder is soon replaced.
func (l *lane) ttl() time.Duration {
	if l.IntN(5) == 0 {
		return l.MaxTTL
	}
	return l.MaxTTL * 3 / 10
}

func (l *lane) patience() time.Duration { return l.between(l.MaxTTL/2, 3*l.MaxTTL) }

// A wish is what a lane asks of the lock.
type wish struct {
	names   []string
	ttl     time.Duration
	permits int
	shared  bool
}

func (l *lane) acquire(ctx context.Context, w wish) (Lease, error) {
	if w.shared {
		return l.lock.Share(ctx, w.names, w.ttl)
	}
	return l.lock.Acquire(ctx, w.names, w.ttl, w.permits)
}

// hold runs work under a lease, if it gets one.
func (l *lane) hold(ctx context.Context, w wish, work func(*entry, Lease)) {
	wait, cancel := context.WithTimeout(ctx, l.patience())
	defer cancel()
	e := l.begin(w)
	lease, err := l.acquire(wait, w)
	if err != nil {
		e.refused(err)
		return
	}
	e.granted(lease.Token(), lease.Permit())
	e.trust(lease)
	work(e, lease)
	e.release(context.WithoutCancel(ctx), lease)
}

type change struct {
	resource string
	delta    int64
}

// update reads, works for a while and writes. It never looks at the lease: a
// pause could come just after the look, so only the guard can protect a write.
func (l *lane) update(token fencing.Token, ttl, work time.Duration, changes ...change) {
	var writes []history.Access
	for _, c := range changes {
		read := l.access(history.Access{Resource: c.resource, Token: token})
		if read.Outcome != history.OK {
			return
		}
		next := history.Value{Version: read.Value.Version + 1, Amount: read.Value.Amount + c.delta}
		writes = append(writes, history.Access{Resource: c.resource, Token: token, Write: true, Delta: c.delta, Value: next})
	}
	time.Sleep(l.between(work/10, work))
	l.trap(l.workload, ttl)
	for _, write := range writes {
		if l.access(write).Outcome != history.OK {
			return
		}
	}
}
