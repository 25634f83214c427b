//go:build !linux

package testbed

import "syscall"

// ChildAttr leaves a child in its owner's process group. Only Linux can end a
// child with its owner, so here Ctrl-C has to reach it.
func ChildAttr() *syscall.SysProcAttr { return nil }
