//go:build unix

package runner

import (
	"os"
	"slices"
	"syscall"
)

// strays are the command's processes that have left its group, as timeout(1)
// does. They can be found once they are orphans and the runner has adopted them.
type strays struct {
	spared []int // the groups that we and our children had before the command
	hunted bool  // after a loss only: a command that ends well may leave a daemon
	warned []int // have had TERM
}

func newStrays() strays {
	var s strays
	for _, pid := range append(children(), os.Getpid()) {
		group, _ := syscall.Getpgid(pid)
		s.spared = append(s.spared, group)
	}
	return s
}

// abandon makes the strays part of the job, since its lock is lost.
func (j *job) abandon() { j.strays.hunted = true }

func (j *job) findStrays() []int {
	if !j.strays.hunted {
		return nil
	}
	return slices.DeleteFunc(children(), func(pid int) bool {
		group, _ := syscall.Getpgid(pid)
		return group == j.pid || pid == j.watchdog.pid || slices.Contains(j.strays.spared, group)
	})
}

// terminateStrays sends TERM to those that have been adopted since its last call.
func (j *job) terminateStrays() {
	for _, pid := range j.findStrays() {
		if !slices.Contains(j.strays.warned, pid) {
			j.strays.warned = append(j.strays.warned, pid)
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
	}
}
