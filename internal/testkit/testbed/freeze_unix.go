//go:build unix

package testbed

import (
	"os"
	"syscall"
)

// Freeze stops a process until [Thaw].
func Freeze(p *os.Process) error { return p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func Thaw(p *os.Process) error { return p.Signal(syscall.SIGCONT) }
