//go:build !unix

package sqltest

import (
	"os"
	"syscall"
)

func serverFolder() (string, error) { return os.MkdirTemp("", "redfence-sql-") }

func serverAttr() *syscall.SysProcAttr { return nil }
