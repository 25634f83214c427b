//go:build unix

package runner

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A watchdog is a second process, which kills the job when the runner cannot:
// after SIGKILL or SIGSTOP. The parent-death signal is not enough. It reaches
// only the command and not its children, and a stop does not send it.
type watchdog struct {
	args    []string
	pid     int // zero once it has been reaped
	orders  *os.File
	latest  order     // for a successor
	started time.Time // or tried to
}

// An order is the one message from a runner to its watchdog.
type order struct {
	Group  int64
	KillAt time.Duration // on the clock of uptime, which both processes share
}

func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

func (w *watchdog) start() (err error) {
	w.started = time.Now()
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot start the watchdog: %w", err)
		}
	}()
	self, err := executable()
	if err != nil {
		return err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	cmd := exec.Command(self, w.args...)
	cmd.Args[0], cmd.Stdin = os.Args[0], theirs
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of what stops our job
	if err := cmd.Start(); err != nil {
		return errors.Join(err, ours.Close())
	}
	w.pid, w.orders = cmd.Process.Pid, ours
	return cmd.Process.Release()
}

// revive replaces a watchdog that has died, at a pace that suits one that keeps dying.
func (w *watchdog) revive() error {
	if w.pid != 0 || time.Since(w.started) < lookInterval {
		return nil
	}
	w.stop()
	if err := w.start(); err != nil {
		return err
	}
	w.send()
	return nil
}

func (w *watchdog) set(group int, killAt time.Time) {
	// A pause between the two readings makes the time earlier, never later.
	now := uptime()
	w.latest = order{int64(group), now + time.Until(killAt)}
	w.send()
}

func (w *watchdog) send() {
	// Without a watchdog that reads, the runner still does its own part.
	_ = w.orders.SetWriteDeadline(time.Now().Add(lookInterval))
	_ = binary.Write(w.orders, binary.BigEndian, w.latest)
}

func (w *watchdog) stop() {
	if w.pid != 0 && syscall.Kill(w.pid, syscall.SIGKILL) == nil {
		_, _ = syscall.Wait4(w.pid, nil, 0, nil)
	}
	_ = w.orders.Close()
}

// Watch is the watchdog's whole life. It reads orders from stdin, and kills the
// group when the latest one is due or the runner has died.
func Watch() {
	// A service manager sends these to every process. The runner handles them.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	var latest order
	for awaitOrder(latest) {
		if binary.Read(os.Stdin, binary.BigEndian, &latest) != nil {
			break
		}
	}
	if latest.Group > 1 {
		_ = syscall.Kill(int(-latest.Group), syscall.SIGKILL)
	}
}

// awaitOrder reports whether there is something to read before an order is
// due. An order that is already there counts, however late we are to look.
func awaitOrder(latest order) bool {
	for latest.Group != 0 {
		left := max(0, latest.KillAt-uptime())
		input := []unix.PollFd{{Fd: int32(syscall.Stdin), Events: unix.POLLIN}}
		// Rounded up: a runner takes a death before the time for the command's own.
		ready, _ := unix.Poll(input, int((min(left, time.Hour) + time.Millisecond - 1).Milliseconds()))
		if ready > 0 || left == 0 {
			return ready > 0
		}
	}
	return true
}
