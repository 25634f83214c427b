//go:build unix

package daemon

import (
	"cmp"
	"os"
	"runtime"
	"syscall"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

// No database runs as root, so root starts them as the user nobody.
var nobody = func() uint32 {
	if runtime.GOOS == "darwin" {
		return 1<<32 - 2
	}
	return 1<<16 - 2
}()

func serverFolder() (string, error) {
	if os.Geteuid() != 0 {
		return os.MkdirTemp("", "redfence-daemon-")
	}
	dir, err := os.MkdirTemp("/tmp", "redfence-daemon-") // root's own TMPDIR may be closed to others
	if err != nil {
		return "", err
	}
	return dir, os.Chown(dir, int(nobody), int(nobody))
}

func serverAttr() *syscall.SysProcAttr {
	attr := cmp.Or(testbed.ChildAttr(), &syscall.SysProcAttr{})
	if os.Geteuid() == 0 {
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attr
}
