//go:build unix && !linux

package runner

import (
	"os"
	"syscall"
)

// tieToRunner leaves it to the watchdog to end the command with the runner.
func tieToRunner(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }

// children finds nothing, since orphans do not come to the runner here.
func children() []int { return nil }
