//go:build !unix

package history

import "time"

var processStart = time.Now()

// machineTime serves one process only. Runs with several need SIGSTOP, which
// this system lacks.
func machineTime() time.Duration { return time.Since(processStart) }
