//go:build unix

package runner

import (
	"os/exec"
	"syscall"
)

// become keeps our process id and group, so the command gets the signals that are meant for it.
func become(cmd *exec.Cmd) (int, error) {
	if cmd.Err != nil {
		return 0, cmd.Err
	}
	return 0, syscall.Exec(cmd.Path, cmd.Args, cmd.Environ())
}
