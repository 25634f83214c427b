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
	Probe     = "probe"
)

// Names lists the workloads that can be chosen.
func Names() []string { return []string{counter, transfer, election, semaphore} }

const (
	accounts = 4
	permits  = 2
)

// A lane runs one workload in one client, a round at a time.
type lane struct {
	*client
	*rand.Rand
	workload string
}

func (l *lane) run(ctx context.Context) {
	round := map[string]func(context.Context){
		counter: l.count, transfer: l.transfer, election: l.campaign, semaphore: l.share, Probe: l.probe,
	}[l.workload]
	for ctx.Err() == nil {
		round(ctx)
		// The pause keeps a run light, and lets many acquires begin after others
		// have returned, which is when token order says something.
		select {
		case <-ctx.Done():
		case <-time.After(l.between(l.MaxTTL/20, l.MaxTTL/2)):
		}
	}
}

func (l *lane) between(least, most time.Duration) time.Duration {
	return least + time.Duration(l.Int64N(int64(most-least)))
}

func (l *lane) probe(ctx context.Context) {
	l.hold(ctx, []string{fmt.Sprint("probe-", l.Client)}, 0, l.MaxTTL/4, func(*entry, Lease) {})
}

func (l *lane) count(ctx context.Context) {
	ttl := l.ttl()
	l.hold(ctx, []string{counter}, 0, ttl, func(e *entry, lease Lease) {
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
	l.hold(ctx, []string{from, to}, 0, ttl, func(_ *entry, lease Lease) {
		l.update(lease.Token(), ttl, l.MaxTTL/50, change{from, -amount}, change{to, amount})
	})
}

func (l *lane) share(ctx context.Context) {
	ttl := l.ttl()
	l.hold(ctx, []string{"pool"}, permits, ttl, func(_ *entry, lease Lease) {
		l.update(lease.Token(), ttl, l.MaxTTL/6, change{fmt.Sprint("pool-", lease.Permit()), 1})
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
		l.hold(ctx, []string{name}, 0, ttl, func(e *entry, lease Lease) {
			serve(lease.Token(), func() bool { return e.until(lease)-l.clock.Now() > ttl*2/3 || e.extend(ctx, lease, ttl) })
		})
		return
	}

	wait, cancel := context.WithTimeout(ctx, l.patience())
	defer cancel()
	e := l.begin([]string{name}, 0)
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

// hold runs work under a lease, if it gets one.
func (l *lane) hold(ctx context.Context, names []string, permits int, ttl time.Duration, work func(*entry, Lease)) {
	wait, cancel := context.WithTimeout(ctx, l.patience())
	defer cancel()
	e := l.begin(names, permits)
	lease, err := l.lock.Acquire(wait, names, ttl, permits)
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
