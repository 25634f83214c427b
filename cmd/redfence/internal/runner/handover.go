package runner

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/redfence/redfence/redlock"
)

// HandOver leaves q's lease taken, and has announce pass on its handle and the
// end of its validity. If that fails, or a signal comes first, it releases the lock.
func (r *Runner) HandOver(q Request, lease *redlock.Lease, announce func(handle string, until time.Time) error) error {
	// A renewal settles the token that status shows. Detach reports a loss.
	_ = lease.Extend(context.Background(), lease.TTL())
	until := lease.Until()
	handle, err := lease.Detach()
	if err != nil {
		return err
	}
	if err = r.unlessSignalled(func() error { return announce(handle, until) }); err == nil {
		return nil
	}
	if _, failed := (Request{Client: q.Client, Handle: handle, TryTime: q.TryTime}).Release(); failed != nil {
		r.Say("the lock may stay taken until it expires: %v", failed)
	}
	return err
}

// unlessSignalled runs a write, and does not wait for it after a signal: a pipe may be full.
func (r *Runner) unlessSignalled(write func() error) error {
	if err := r.pendingSignal(); err != nil {
		return err
	}
	written := make(chan error, 1)
	go func() { written <- write() }()
	select {
	case sig := <-r.signals:
		return &SignalError{sig.(syscall.Signal)}
	case err := <-written:
		if err != nil {
			return fmt.Errorf("cannot print the handle: %w", err)
		}
		return nil
	}
}

// Release frees the lock of q's handle, and returns the lease that it ended.
func (q Request) Release() (*redlock.Lease, error) {
	lease, err := q.try(context.Background())
	if err != nil {
		return nil, err
	}
	return lease, lease.Release(context.Background())
}
