// Package gocronlock has one of several gocron v2 schedulers run each job.
//
// A [Locker] takes a lock for each run, and an [Elector] leaves all runs to one
// leader. A job can be paused past either, so both give it a fencing token:
// pass that with every write, to storage that checks it.
package gocronlock

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/redfence/redfence/redlock"
)

// defaultMinHold is above the skew of clocks that are kept in step, and below
// the shortest period of a cron line.
const defaultMinHold = 500 * time.Millisecond

// A Locker is for gocron.WithDistributedLocker. It is safe for concurrent use.
type Locker struct {
	client *redlock.Client
	opts   []redlock.LockOption

	mu   sync.Mutex
	runs map[string]*redlock.Lease // by job; nil while the lock is being asked for
}

// New returns a locker, without contacting the masters. A job's lock has the
// job's name, and is renewed for as long as the job runs.
//
// The lock stays taken for at least 500 ms, so that a scheduler whose clock is
// behind does not run the same tick again. [redlock.WithMinHold] changes that:
// it has to be above the schedulers' skew, and below the job's period.
func New(client *redlock.Client, opts ...redlock.LockOption) *Locker {
	defaults := []redlock.LockOption{redlock.WithAutoRenew(), redlock.WithMinHold(defaultMinHold)}
	return &Locker{client: client, opts: slices.Concat(defaults, opts), runs: map[string]*redlock.Lease{}}
}

// Lock implements [gocron.Locker]. It does not wait: on an error gocron skips
// the run, and tells the job's AfterLockError listener. [redlock.ErrHeld] is the
// usual one, and means that another run has the job.
func (l *Locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	if !l.begin(job) {
		return nil, fmt.Errorf("%w: an earlier run of %q has not returned", redlock.ErrHeld, job)
	}
	lease, err := l.client.TryAcquire(ctx, job, l.opts...)
	if err != nil {
		l.end(job)
		return nil, err
	}
	r := &run{lease, sync.OnceFunc(func() { l.end(job) })}
	if lease.Names()[0] != job || lease.Shared() {
		_ = r.Unlock(ctx) // the options are what has to be mended
		return nil, fmt.Errorf("%w: a tick runs once, so its lock takes no permits and is not shared", redlock.ErrConfig)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs[job] = lease
	return r, nil
}

// begin lets in one run of a job at a time, even after it has lost its lease.
// Otherwise [Locker.Lease] could give a stale run the token of the next.
func (l *Locker) begin(job string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, running := l.runs[job]; running {
		return false
	}
	l.runs[job] = nil
	return true
}

func (l *Locker) end(job string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.runs, job)
}

// Lease gives a running job its own lease, which has the token. gocron does not
// stop a job whose lease is lost, so a long one should work under
// [redlock.Lease.Within]. The error matches [redlock.ErrLost] if the lease has
// ended, and [redlock.ErrConfig] if no job of that name runs under this locker.
func (l *Locker) Lease(job string) (*redlock.Lease, error) {
	l.mu.Lock()
	lease := l.runs[job]
	l.mu.Unlock()
	if lease == nil {
		return nil, fmt.Errorf("%w: no job named %q runs under this locker: call Lease from the job, with the name given to gocron.WithName", redlock.ErrConfig, job)
	}
	if err := lease.Err(); err != nil {
		return nil, err
	}
	return lease, nil
}

// A run is a [gocron.Lock].
type run struct {
	lease *redlock.Lease
	end   func()
}

func (r *run) Unlock(ctx context.Context) error {
	r.end()
	return r.lease.Release(ctx)
}
