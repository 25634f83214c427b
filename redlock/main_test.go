package redlock_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	name = "job"

	// maxTTL is the default. pastSitOut covers it with drift.
	maxTTL     = time.Minute
	pastSitOut = maxTTL + time.Second
)

// long is a TTL that outlasts any test.
var long = redlock.WithTTL(maxTTL)

var (
	must       = locktest.Must
	wantErr    = locktest.WantErr
	eventually = locktest.Eventually
)

type locker interface {
	TryAcquire(context.Context, string, ...redlock.LockOption) (*redlock.Lease, error)
	Acquire(context.Context, string, ...redlock.LockOption) (*redlock.Lease, error)
}

// take gets a free lock at the first try.
func take(t *testing.T, c locker, name string, opts ...redlock.LockOption) *redlock.Lease {
	t.Helper()
	lease, err := c.TryAcquire(locktest.Context(t), name, append([]redlock.LockOption{long}, opts...)...)
	must(t, err)
	return lease
}

// obtain waits for a lock.
func obtain(t *testing.T, c locker, name string, opts ...redlock.LockOption) *redlock.Lease {
	t.Helper()
	lease, err := c.Acquire(locktest.Context(t), name, opts...)
	must(t, err)
	return lease
}

// comeAndGo takes and releases the lock.
func comeAndGo(t *testing.T, c locker) *redlock.Lease {
	t.Helper()
	lease := take(t, c, name)
	must(t, lease.Release(t.Context()))
	return lease
}

// refused fails the test if c is granted the lock, and returns why it was not.
func refused(t *testing.T, c locker, name string, opts ...redlock.LockOption) error {
	t.Helper()
	lease, err := c.TryAcquire(locktest.Context(t), name, opts...)
	if err == nil {
		t.Fatalf("%q was granted, with token %d", name, lease.Token())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	return err
}

func wantAbove(t *testing.T, later, earlier *redlock.Lease) {
	t.Helper()
	if later.Token() <= earlier.Token() {
		t.Fatalf("token %d follows %d", later.Token(), earlier.Token())
	}
}

type outcome struct {
	lease *redlock.Lease
	err   error
}

// pending runs a call in the background, and returns a function that waits for it.
func pending(t *testing.T, call func() (*redlock.Lease, error)) func() (*redlock.Lease, error) {
	done := make(chan outcome, 1)
	go func() {
		lease, err := call()
		done <- outcome{lease, err}
	}()
	return func() (*redlock.Lease, error) {
		t.Helper()
		o := locktest.Await(t, "the call to return", done)
		return o.lease, o.err
	}
}

// waiting starts an Acquire, and returns a function that waits for its grant.
func waiting(t *testing.T, c locker, opts ...redlock.LockOption) func() *redlock.Lease {
	result := pending(t, func() (*redlock.Lease, error) { return c.Acquire(t.Context(), name, opts...) })
	return func() *redlock.Lease {
		t.Helper()
		lease, err := result()
		must(t, err)
		return lease
	}
}

// stoppedTimers is the clock of a process that has just woken from a pause:
// time has passed, and its timers have not yet fired.
type stoppedTimers struct{ *clock.Skewed }

func (stoppedTimers) AfterFunc(time.Duration, func()) clock.Timer {
	return idleTimer{}
}

type idleTimer struct{}

func (idleTimer) Stop() bool               { return false }
func (idleTimer) Reset(time.Duration) bool { return false }

// events records what an Observer hears.
type events struct {
	mu       sync.Mutex
	acquires []redlock.AcquireEvent
	leases   []redlock.LeaseEvent
	masters  map[string]redlock.MasterEvent
	sat      []string // the members of a group that have been seen to sit out
}

func (e *events) ObserveAcquire(event redlock.AcquireEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.acquires = append(e.acquires, event)
}

func (e *events) ObserveLease(event redlock.LeaseEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.leases = append(e.leases, event)
}

func (e *events) ObserveMaster(event redlock.MasterEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.masters == nil {
		e.masters = map[string]redlock.MasterEvent{}
	}
	if event.State == redlock.SittingOut && event.Format != 0 {
		e.sat = append(e.sat, event.Addr)
	}
	e.masters[event.Addr] = event
}

func (e *events) state(addr string) redlock.MasterState {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.masters[addr].State
}

func (e *events) satOut(addr string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Contains(e.sat, addr)
}
