//go:build !unix

package testbed

import (
	"errors"
	"fmt"
	"os"
)

// Freeze needs SIGSTOP, which this system lacks.
func Freeze(*os.Process) error { return fmt.Errorf("pausing a process: %w", errors.ErrUnsupported) }

// Thaw needs SIGCONT, which this system lacks.
func Thaw(*os.Process) error { return fmt.Errorf("resuming a process: %w", errors.ErrUnsupported) }
