package runner

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A job is the command and its descendants, in a job object. Windows ends them
// when the runner dies, so there is no watchdog.
type job struct {
	events chan os.Signal // one, when the command has exited

	exited      bool
	status      int
	interrupted bool // never: the command shares our console, so we hear Ctrl-C too
	suspended   bool // never

	cmd    *exec.Cmd
	waited chan struct{}
	object windows.Handle
	ended  bool
}

func startJob(cmd *exec.Cmd, _ []string, _ time.Time) (*job, error) {
	object, err := newJobObject()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		_ = windows.CloseHandle(object)
		return nil, &StartError{cmd.Args[0], err}
	}
	j := &job{events: make(chan os.Signal, 1), cmd: cmd, waited: make(chan struct{}), object: object}
	// This fails for a command that has exited already. kill does not rest on it alone.
	_ = cmd.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(object, windows.Handle(process)) })
	go func() {
		_ = cmd.Wait()
		close(j.waited)
		j.events <- os.Kill
	}()
	return j, nil
}

func newJobObject() (windows.Handle, error) {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(object))
	}
	return object, nil
}

func (j *job) close() { _ = windows.CloseHandle(j.object) }

func (j *job) reap() {
	select {
	case <-j.waited:
		j.exited, j.status = true, j.cmd.ProcessState.ExitCode()
	default:
	}
}

// terminate kills at once: Windows has no TERM.
func (j *job) terminate() { j.kill() }

func (j *job) kill() {
	_ = windows.TerminateJobObject(j.object, uint32(signalStatus(syscall.SIGKILL)))
	_ = j.cmd.Process.Kill()
	j.ended = true
}

func (j *job) gone() bool { return j.exited && j.ended }

func (*job) pass(syscall.Signal)           {}
func (*job) handle(os.Signal, func() bool) {}
func (*job) killBy(time.Time)              {}
func (*job) keepWatched() error            { return nil }
func (*job) abandon()                      {}
func (*job) terminateStrays()              {}

func interruptCaller() {}

// Watch does nothing on Windows.
func Watch() {}
