//go:build !unix

package daemon

import (
	"os"
	"syscall"
)

func serverFolder() (string, error) { return os.MkdirTemp("", "redfence-daemon-") }

func serverAttr() *syscall.SysProcAttr { return nil }
