//go:build unix

package nest

import (
	"errors"
	"syscall"
)

// alive counts another user's process too, which is what a command under sudo finds.
func alive(pid int) bool { return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
