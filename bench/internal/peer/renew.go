package peer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A manualLock is a grant of a library that leaves renewal to its caller.
type manualLock interface {
	extend(ctx context.Context) (until time.Time, ok bool)
	release(ctx context.Context) error
}

// A renewer does for such libraries what Redfence does for itself: it renews
// after a third of the TTL, and retries while the lease is valid. It uses a
// timer for each lease, which costs less than the usual goroutine.
type renewer struct {
	every  time.Duration // zero for no renewal
	ctx    context.Context
	cancel context.CancelFunc
	busy   *sync.RWMutex // read-locked by each renewal
}

const renewRetry = 100 * time.Millisecond

func newRenewer(c Config) renewer {
	r := renewer{busy: new(sync.RWMutex)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	if c.Renew {
		r.every = c.ttl() / 3
	}
	return r
}

// stop ends all renewal, and waits for the calls that are under way.
func (r *renewer) stop() {
	r.busy.Lock()
	defer r.busy.Unlock()
	r.cancel()
}

func (r *renewer) keep(lock manualLock, until time.Time) Lease {
	l := &manualLease{lock: lock}
	l.until.Store(&until)
	if r.every > 0 {
		time.AfterFunc(r.every, func() { r.renew(l) })
	}
	return l
}

func (r *renewer) renew(l *manualLease) {
	r.busy.RLock()
	defer r.busy.RUnlock()
	if r.ctx.Err() != nil || !l.Valid() {
		return
	}
	next := renewRetry
	if until, ok := l.lock.extend(r.ctx); ok && l.Valid() {
		l.until.Store(&until)
		next = r.every
	}
	time.AfterFunc(next, func() { r.renew(l) })
}

type manualLease struct {
	lock     manualLock
	until    atomic.Pointer[time.Time]
	released atomic.Bool
}

func (l *manualLease) Valid() bool { return !l.released.Load() && time.Now().Before(*l.until.Load()) }

func (l *manualLease) Release(ctx context.Context) error {
	l.released.Store(true)
	return l.lock.release(ctx)
}
