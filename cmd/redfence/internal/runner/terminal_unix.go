//go:build unix

package runner

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A terminal is the controlling terminal, which only one process group at a
// time may read. The command has a group of its own, so we lend it our turn.
type terminal struct {
	fd     int         // negative if there is none
	wanted bool        // by the command
	lent   bool        // right now
	modes  *term.State // from before it was first lent
}

func openTerminal() *terminal {
	fd, _ := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	// In a pipeline the terminal stays with the other programs, such as a
	// pager, until the command tries to use it.
	return &terminal{fd: fd, wanted: term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout)}
}

func ownGroup() int {
	group, _ := unix.Getpgid(0) // cannot fail for the caller
	return group
}

// claim reports whether the terminal is ours to lend, and if so counts it as lent.
func (t *terminal) claim() bool {
	if group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP); err != nil || group != ownGroup() {
		return false
	}
	if t.modes == nil {
		t.modes, _ = term.GetState(t.fd)
	}
	t.lent = true
	return true
}

func (t *terminal) lendAtStart(attr *syscall.SysProcAttr) {
	if t.wanted && t.claim() {
		attr.Foreground, attr.Ctty = true, t.fd
	}
}

// lend gives the terminal to a group. It reports false if we are in the background.
func (t *terminal) lend(group int) bool {
	t.wanted = true
	return t.claim() && unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) == nil
}

func (t *terminal) lendAgain(group int) {
	if t.wanted {
		t.lend(group)
	}
}

func (t *terminal) takeBack() {
	if t.lent {
		_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, ownGroup()) // fails after a hang-up
		t.lent = false
	}
}

// close takes the terminal back. A command that was killed could not restore its modes.
func (t *terminal) close(killed bool) {
	restore := killed && t.lent && t.modes != nil
	t.takeBack()
	if restore {
		_ = term.Restore(t.fd, t.modes)
	}
	if t.fd >= 0 {
		_ = unix.Close(t.fd)
	}
}

// underJobControl reports whether someone could continue us after a stop. A
// shell puts its jobs into groups of their own; ssh, cron and docker do not.
func underJobControl() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != ownGroup()
}

// interruptCaller sends our group the Ctrl-C that it missed. A shell ends its
// script only if its child, too, dies of the signal.
func interruptCaller() {
	if ownGroup() != os.Getpid() && syscall.Kill(0, syscall.SIGINT) == nil {
		time.Sleep(time.Second) // another thread may be the one to take it
	}
}
