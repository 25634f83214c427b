//go:build unix && !linux

package runner

import (
	"os"
	"syscall"
)

// tieToRunner leaves it to the watchdog to end the command with the runner.
func tieToRunner(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }
