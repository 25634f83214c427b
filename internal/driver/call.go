package driver

import (
	"context"
	"fmt"
	"sync"

	"github.com/redfence/redfence/internal/protocol"
)

// A GaveUpError is the error of a call that ended with its context.
type GaveUpError struct {
	Context error
	Reason  error // why it was still waiting
}

func (e *GaveUpError) Error() string { return fmt.Sprintf("%v: %v", e.Context, e.Reason) }

// Unwrap returns both errors.
func (e *GaveUpError) Unwrap() []error { return []error{e.Context, e.Reason} }

// A waker is a goroutine that waits for an operation.
type waker chan struct{}

func (w waker) Wake() { close(w) }

// A caller is a waker whose context may end. When a crowd gives up at once, its
// members reach the core one by one, and nothing is to be sent for the later ones.
type caller struct {
	waker
	gone, closing <-chan struct{}
}

func (c *caller) Leaving() bool {
	select {
	case <-c.gone:
	case <-c.closing:
	default:
		return false
	}
	return true
}

// Run starts an operation and waits for it, unless ctx ends or the driver
// closes first. Where it starts none, the operation is the zero value.
func Run[O protocol.Operation](ctx context.Context, d *Driver, start func(*protocol.Client, protocol.Caller) O) (op O, err error) {
	err = ctx.Err()
	me := &caller{make(waker), ctx.Done(), d.closing}
	core := d.enterBy(&d.callers)
	if d.refusing {
		err = protocol.ErrClosed
	}
	if err != nil {
		d.Leave()
		return op, err
	}
	d.calls.Add(1)
	defer d.calls.Done()
	op = start(core, me)
	d.Leave()
	return op, d.wait(ctx, op, me.waker, d.closing, &d.callers)
}

// RunForLease is Run for what a lease may do while the driver closes. It fails
// with [protocol.ErrClosed] once stop is closed.
func RunForLease[O protocol.Operation](ctx context.Context, d *Driver, stop <-chan struct{}, start func(protocol.Caller) O) (O, error) {
	done := make(waker)
	d.Enter()
	op := start(done)
	d.Leave()
	return op, d.wait(ctx, op, done, stop, &d.holders)
}

func (d *Driver) wait(ctx context.Context, op protocol.Operation, done waker, stop <-chan struct{}, gate *sync.Mutex) error {
	var ended error
	select {
	case <-done:
		_, err := op.Result()
		return err
	case <-stop:
	case <-ctx.Done():
		ended = ctx.Err()
	}
	d.enterBy(gate)
	defer d.Leave()
	if over, err := op.Result(); over {
		return err
	}
	op.Cancel()
	if _, reason := op.Result(); ended != nil {
		return &GaveUpError{ended, reason}
	}
	return protocol.ErrClosed
}
