//go:build unix

package runner

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A job is the command's process group.
type job struct {
	events chan os.Signal // for handle

	exited      bool // the command itself; others of its group may live on
	status      int
	interrupted bool // by Ctrl-C, while it had the terminal
	suspended   bool // by us

	pid      int // the command's, and its group's
	killed   bool
	terminal *terminal
	watchdog *watchdog
	strays   strays
}

func startJob(cmd *exec.Cmd, watchdogArgs []string, killAt time.Time) (*job, error) {
	dog := &watchdog{args: watchdogArgs}
	if err := dog.start(); err != nil {
		return nil, err
	}
	j := &job{events: make(chan os.Signal, 64), terminal: openTerminal(), watchdog: dog, strays: newStrays()}
	signal.Notify(j.events, syscall.SIGCHLD, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT,
		syscall.SIGWINCH, syscall.SIGUSR1, syscall.SIGUSR2)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	tieToRunner(cmd.SysProcAttr)
	j.terminal.lendAtStart(cmd.SysProcAttr)

	err := cmd.Start()
	// We take the terminal back, and write to it, from the background. This
	// comes after the start, since the command would inherit it.
	signal.Ignore(syscall.SIGTTOU)
	if err != nil {
		j.close()
		return nil, &StartError{cmd.Args[0], err}
	}
	j.pid = cmd.Process.Pid
	j.killBy(killAt)
	_ = cmd.Process.Release() // reap waits for it, since Wait does not report stops
	return j, nil
}

func (j *job) close() {
	j.watchdog.stop()
	j.terminal.close(j.killed)
	signal.Stop(j.events)
}

// killBy has the group killed at t, even if the runner is stopped by then.
func (j *job) killBy(t time.Time) { j.watchdog.set(j.pid, t) }

// keepWatched replaces the watchdog if it has died.
func (j *job) keepWatched() error { return j.watchdog.revive() }

// signalGroup fails only where no process is left that we may signal.
func (j *job) signalGroup(sig syscall.Signal) { _ = syscall.Kill(-j.pid, sig) }

// pass sends on a signal that asks for an end. A stopped process would not act on it.
func (j *job) pass(sig syscall.Signal) {
	j.signalGroup(sig)
	if !j.suspended {
		j.signalGroup(syscall.SIGCONT)
	}
}

func (j *job) terminate() { j.pass(syscall.SIGTERM) }

func (j *job) kill() {
	j.signalGroup(syscall.SIGKILL)
	for _, pid := range j.findStrays() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func (j *job) gone() bool {
	return j.exited && errors.Is(syscall.Kill(-j.pid, 0), syscall.ESRCH) && len(j.findStrays()) == 0
}

// handle acts on one of the job's events. Before a suspended job goes on,
// mayResume has to agree.
func (j *job) handle(event os.Signal, mayResume func() bool) {
	switch sig := event.(syscall.Signal); sig {
	case syscall.SIGUSR1, syscall.SIGUSR2:
		if !j.exited {
			_ = syscall.Kill(j.pid, sig) // not the group: it would end helpers that do not expect it
		}
	case syscall.SIGWINCH:
		j.signalGroup(sig)
	case syscall.SIGTSTP, syscall.SIGTTIN:
		j.suspend(os.Getpid())
	case syscall.SIGCONT:
		if j.suspended && mayResume() {
			j.terminal.lendAgain(j.pid)
			j.signalGroup(syscall.SIGCONT)
		}
	}
}

// reap collects what has happened to our children, adopted ones too.
func (j *job) reap() {
	for {
		var ws syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &ws, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case pid <= 0:
			return
		case pid == j.watchdog.pid && ws.Stopped():
			_ = syscall.Kill(pid, syscall.SIGCONT)
		case pid == j.watchdog.pid:
			j.watchdog.pid = 0
		case pid != j.pid:
		case ws.Stopped():
			j.stopped(ws.StopSignal())
		case ws.Signaled():
			j.exited, j.killed, j.status = true, true, signalStatus(ws.Signal())
			j.interrupted = ws.Signal() == syscall.SIGINT && j.terminal.lent
		default:
			j.exited, j.status = true, ws.ExitStatus()
		}
	}
}

// stopped does for a command that has stopped what its shell would have done.
func (j *job) stopped(sig syscall.Signal) {
	const wholeGroup = 0 // ours, as Ctrl-Z would have stopped it
	needsTerminal := sig == syscall.SIGTTIN || sig == syscall.SIGTTOU
	switch {
	case j.suspended:
	case needsTerminal && j.terminal.lend(j.pid):
		j.signalGroup(syscall.SIGCONT)
	case j.terminal.lent && !underJobControl():
		j.signalGroup(syscall.SIGCONT) // no shell would ever continue it
	case needsTerminal || j.terminal.lent:
		j.suspend(wholeGroup)
	}
}

// suspend stops the job and then whom, which includes the runner. A stopped
// runner does not renew, so the job must not run meanwhile.
func (j *job) suspend(whom int) {
	if j.suspended || !underJobControl() {
		return
	}
	j.suspended = true
	j.signalGroup(syscall.SIGSTOP)
	j.terminal.takeBack()
	_ = syscall.Kill(whom, syscall.SIGSTOP)
}
