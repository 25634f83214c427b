// Package runner runs a command for as long as a lease is certainly valid, or
// hands the lease on to a later process.
//
// It takes over the process's signals, children and terminal, so it is only
// for a program that does nothing else.
package runner

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redfence/redfence/redlock"
)

// A Runner runs one command, under one lease after another.
type Runner struct {
	Command     []string
	Schedule    Schedule
	HoldAtLeast time.Duration // counted from the grant
	// Watchdog is the arguments that make this program call [Watch].
	Watchdog []string
	// Say prints a message for the user.
	Say func(format string, args ...any)

	signals   chan os.Signal
	signalled bool // the user has asked for an end
	keyboard  bool // with Ctrl-C, which went to the command alone
}

// Listen makes the runner catch the signals that would end the process. Those
// that are ignored, as under nohup, stay ignored for the command too.
func (r *Runner) Listen() {
	r.signals = make(chan os.Signal, 16)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(sig) {
			signal.Notify(r.signals, sig)
		}
	}
}

// Signalled reports whether a signal has asked the runner to end.
func (r *Runner) Signalled() bool { return r.signalled }

// Close ends the runner's work, and must come after all other clean-up. If
// Ctrl-C ended the command, a script that called us has not heard of it, and
// would go on. Close then interrupts that script and this process.
func (r *Runner) Close() {
	signal.Stop(r.signals)
	if r.keyboard {
		interruptCaller()
	}
}

// A SignalError means that a signal ended the wait for the lock.
type SignalError struct{ Signal syscall.Signal }

func (e *SignalError) Error() string { return e.Signal.String() }

// Status returns the exit status that a shell gives a process ended by the signal.
func (e *SignalError) Status() int { return signalStatus(e.Signal) }

// pendingSignal returns a [SignalError] if a signal has come and has not been handled.
func (r *Runner) pendingSignal() error {
	select {
	case sig := <-r.signals:
		return &SignalError{sig.(syscall.Signal)}
	default:
		return nil
	}
}

func signalStatus(sig syscall.Signal) int { return 128 + int(sig) }

// Acquire waits for the lock. After a signal it returns a [SignalError], and
// holds no lease.
func (r *Runner) Acquire(q Request) (*redlock.Lease, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var lease *redlock.Lease
	result := make(chan error)
	go func() {
		var err error
		lease, err = q.acquire(ctx, r.Say)
		result <- err
	}()
	select {
	case err := <-result:
		return lease, err
	case sig := <-r.signals:
		r.signalled = true
		cancel()
		if <-result == nil {
			_ = lease.Release(ctx) // retried in the background
		}
		return nil, &SignalError{sig.(syscall.Signal)}
	}
}

// Run runs the command under a lease that renews itself, with env added to its
// environment. It returns the command's exit status, a [StartError], or an
// error that matches [redlock.ErrLost]. By then the command's process group has
// ended and the lease is released.
func (r *Runner) Run(lease *redlock.Lease, env []string) (status int, err error) {
	holdUntil := time.Now().Add(r.HoldAtLeast)
	stopRenewing := r.Schedule.renewEarly(lease)
	defer stopRenewing()

	status, err = r.supervise(lease, env)
	if err == nil && !r.signalled && time.Now().Before(holdUntil) {
		// Only a renewal tells whether the lock lasted as long as the command.
		if err = lossIn(lease.Extend(context.Background(), lease.TTL())); err == nil {
			r.hold(lease, holdUntil)
			_ = lease.Release(context.Background()) // the command is not affected
			return status, nil
		}
	}
	if released := lossIn(lease.Release(context.Background())); err == nil && released != nil {
		err = released
	}
	return status, err
}

// lossIn drops a failure that leaves the lease valid, or its release under way.
func lossIn(err error) error {
	if errors.Is(err, redlock.ErrLost) {
		return err
	}
	return nil
}

// hold keeps the lock after the command has exited.
func (r *Runner) hold(lease *redlock.Lease, until time.Time) {
	select {
	case <-time.After(time.Until(until)):
	case <-r.signals:
		r.signalled = true
	case <-lease.Context().Done():
		r.Say("after the command had finished: %v", context.Cause(lease.Context()))
	}
}
