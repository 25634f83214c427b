package testbed

import "syscall"

// ChildAttr keeps a terminal's Ctrl-C from reaching a child before its owner
// has cleaned up, and ends the child if its owner is killed.
func ChildAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
