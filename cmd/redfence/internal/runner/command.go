package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// A StartError means that the command cannot run.
type StartError struct {
	program string
	err     error
}

func (e *StartError) Error() string {
	cause := e.err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause) // the layers only repeat the program's name
	}
	if errors.Is(cause, syscall.ENOEXEC) {
		return fmt.Sprintf("cannot run %q: %v; a script needs a #! line", e.program, cause)
	}
	return fmt.Sprintf("cannot run %q: %v", e.program, cause)
}

// Status returns what a shell would: 127 if the command does not exist, or else 126.
func (e *StartError) Status() int {
	if errors.Is(e.err, exec.ErrNotFound) || errors.Is(e.err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// CheckCommand returns a [StartError] if the command could not be started now.
func (r *Runner) CheckCommand() error {
	if _, err := exec.LookPath(r.Command[0]); err != nil && !errors.Is(err, exec.ErrDot) {
		return &StartError{r.Command[0], err}
	}
	return nil
}

// Become runs the command in place of this program, for a command that another
// runner supervises. Where the system allows that, it returns only errors.
func (r *Runner) Become(env []string) (status int, err error) {
	signal.Stop(r.signals)
	if err := r.pendingSignal(); err != nil {
		return 0, err
	}
	if status, err = become(r.newCommand(env)); err != nil {
		return 0, &StartError{r.Command[0], err}
	}
	return status, nil
}

func (r *Runner) newCommand(env []string) *exec.Cmd {
	cmd := exec.Command(r.Command[0], r.Command[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the user's PATH says so, and a shell would obey
	}
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}
