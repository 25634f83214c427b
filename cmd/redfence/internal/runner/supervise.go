package runner

import (
	"context"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/redfence/redfence/redlock"
)

const (
	// Timers stand still while the machine is suspended, so the lease is also
	// looked at this often.
	lookInterval = 100 * time.Millisecond
	// No signal tells when a process group has become empty.
	emptyInterval = 5 * time.Millisecond
	// killPatience bounds the wait for processes that KILL does not end: another
	// user's, or those stuck in the kernel.
	killPatience = 5 * time.Second
)

var errNotRenewed = fmt.Errorf("%w: it could not be renewed in time; redfence status shows the masters", redlock.ErrLost)

// A supervisor watches one job under one lease. It runs on one goroutine.
type supervisor struct {
	*Runner
	lease  *redlock.Lease
	job    *job
	killAt time.Time // as the watchdog knows it
	lost   error
	hungUp time.Time // when HUP last came
	warned bool      // that there is no watchdog
}

// supervise runs the command, and returns once its process group has ended.
func (r *Runner) supervise(lease *redlock.Lease, env []string) (status int, err error) {
	s := &supervisor{Runner: r, lease: lease}
	// A slow grant may have left little of the lease. A renewal also settles
	// the token that status and elect --listen show.
	s.renew()
	if s.killAt = r.Schedule.killAt(lease); s.check() != nil {
		return 0, fmt.Errorf("the command was not started: %w", s.lost)
	}

	// The parent-death signal comes when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if s.job, err = startJob(r.newCommand(env), r.Watchdog, s.killAt); err != nil {
		return 0, err
	}
	defer s.job.close()

	for s.check() == nil && !s.job.exited {
		s.pause(lookInterval)
	}
	// HUP asks some commands to end, and others to reload.
	if s.lost == nil && time.Since(s.hungUp) < r.Schedule.grace+time.Second {
		r.signalled = true
	}
	s.stopGroup()
	if s.job.interrupted && !r.signalled {
		r.signalled, r.keyboard = true, true
	}
	if s.lost != nil {
		return 0, fmt.Errorf("the command was stopped: %w", s.lost)
	}
	return s.job.status, nil
}

// renew makes one try, and gives up when the command would have to be dead.
func (s *supervisor) renew() {
	ctx, cancel := context.WithDeadline(context.Background(), s.Schedule.killAt(s.lease))
	defer cancel()
	_ = s.lease.Extend(ctx, s.lease.TTL()) // check sees the result in Until
}

// check follows the lease, and returns why the command must stop, or nil.
// A renewal that succeeds after that does not take it back.
func (s *supervisor) check() error {
	if ctx := s.lease.Context(); ctx.Err() != nil {
		// After a break the lock is free already, so there is no time for grace.
		s.killAt, s.lost = time.Time{}, context.Cause(ctx)
	}
	if s.lost != nil {
		return s.lost
	}
	if next := s.Schedule.killAt(s.lease); !next.Equal(s.killAt) {
		if s.job != nil {
			s.job.killBy(next)
		}
		// Once the old time has come, the watchdog may have acted on it.
		if time.Now().Before(s.killAt) {
			s.killAt = next
		}
	}
	if s.untilDue() <= 0 {
		s.lost = errNotRenewed
	}
	return s.lost
}

// untilDue returns the time until the job gets its next signal, unless the
// lease is renewed. A suspended job can do no harm, so it needs no TERM.
func (s *supervisor) untilDue() time.Duration {
	if s.lost != nil || s.job != nil && s.job.suspended {
		return time.Until(s.killAt)
	}
	return time.Until(s.killAt) - s.Schedule.grace
}

// pause waits for at most d, and handles whatever comes first.
func (s *supervisor) pause(d time.Duration) {
	select {
	case sig := <-s.signals:
		if sig == syscall.SIGHUP {
			s.hungUp = time.Now()
		} else {
			s.signalled = true
		}
		s.job.pass(sig.(syscall.Signal))
	case sig := <-s.job.events:
		s.job.handle(sig, func() bool {
			s.renew()
			s.job.suspended = false
			return s.check() == nil
		})
	case <-s.lease.Context().Done():
	case <-time.After(min(d, s.untilDue())):
	}
	s.job.reap()
	if err := s.job.keepWatched(); err != nil && !s.warned {
		s.warned = true
		// A stderr that blocks must not hold up the command's only guard.
		go s.Say("%v; trying on, since without it the command may outlive a runner that is killed or stopped", err)
	}
}

// stopGroup ends the command, or what it has left behind, which must not
// outlive the lock either.
func (s *supervisor) stopGroup() {
	if s.lost != nil {
		s.job.abandon()
	}
	if s.job.gone() {
		return
	}
	if graceEnd := time.Now().Add(s.Schedule.grace); time.Now().Before(s.killAt) {
		s.job.terminate()
		for !s.job.gone() && time.Now().Before(s.killAt) && time.Now().Before(graceEnd) {
			s.job.terminateStrays()
			s.pause(emptyInterval)
			_ = s.check() // for killAt; the caller reads s.lost
		}
	}
	for deadline := time.Now().Add(killPatience); !s.job.gone(); s.job.reap() {
		if time.Now().After(deadline) {
			s.Say("some of the command's processes could not be killed, and go on without the lock")
			return
		}
		s.job.kill()
		time.Sleep(emptyInterval)
	}
}
