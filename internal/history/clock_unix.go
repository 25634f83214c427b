//go:build unix

package history

import (
	"time"

	"golang.org/x/sys/unix"
)

// machineTime reads the monotonic clock itself: Go shows it only relative to
// the start of each process.
func machineTime() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err) // every supported system has this clock
	}
	return time.Duration(now.Nano())
}
