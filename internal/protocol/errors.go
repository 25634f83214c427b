package protocol

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Package redlock says what these mean.
var (
	ErrHeld     = errors.New("lock is held")
	ErrNoQuorum = errors.New("no quorum")
	ErrLost     = errors.New("lease lost")
	ErrClosed   = errors.New("client closed")
	ErrConfig   = errors.New("invalid configuration")
	ErrNotHeld  = errors.New("lock is not held")
)

// A HeldError says who is in the way.
type HeldError struct {
	Name, Owner string
	Left        time.Duration
	By          Blocker
	Masters     []MasterError

	id    string // the attempt, ticket or foreign value
	split bool   // nobody was seen on a majority, so the lock may be free

	outvoted bool // and no master voted for this attempt
}

// A Blocker is a kind of thing that keeps a master from voting for a name.
type Blocker int

// The blockers.
const (
	ByLease Blocker = iota
	ByForeignKey
	ByWaiter
)

func (e *HeldError) Error() string {
	var text string
	switch {
	case e.By == ByWaiter:
		text = fmt.Sprintf("lock %q is held for an earlier waiter", e.Name)
	case e.By == ByLease:
		text = fmt.Sprintf("lock %q is held by %q for another %v", e.Name, e.Owner, Rounded(e.Left))
	case e.Left < 0:
		text = fmt.Sprintf("lock %q is held by another program's key, which never expires", e.Name)
	default:
		text = fmt.Sprintf("lock %q is held by another program for another %v", e.Name, Rounded(e.Left))
	}
	return text + listMasters(e.Masters)
}

// Unwrap returns [ErrHeld].
func (e *HeldError) Unwrap() error { return ErrHeld }

// A QuorumError says what each master did.
type QuorumError struct {
	Masters []MasterError
	Reason  string
	Denied  bool // by so many masters that no majority is left

	final bool // and waiting does not mend that
	split bool // a majority voted and then failed to agree on the token
}

func (e *QuorumError) Error() string {
	return fmt.Sprintf("%v: %s%s", ErrNoQuorum, e.Reason, listMasters(e.Masters))
}

// Unwrap returns [ErrNoQuorum].
func (e *QuorumError) Unwrap() error { return ErrNoQuorum }

// A MasterError is one master's part in a call that failed.
type MasterError struct {
	Addr string
	Err  error // nil if the master did what it was asked
}

// listMasters names together the masters that have the same cause.
func listMasters(masters []MasterError) string {
	var causes []string
	addrs := map[string][]string{}
	for _, m := range masters {
		cause := "ok"
		if m.Err != nil {
			cause = m.Err.Error()
		}
		if addrs[cause] == nil {
			causes = append(causes, cause)
		}
		addrs[cause] = append(addrs[cause], m.Addr)
	}
	if len(causes) == 0 {
		return ""
	}
	for i, cause := range causes {
		causes[i] = strings.Join(addrs[cause], ", ") + ": " + cause
	}
	return " (" + strings.Join(causes, "; ") + ")"
}

// Rounded returns a time as precise as people want to read it.
func Rounded(d time.Duration) time.Duration {
	if d >= 10*time.Second {
		return d.Round(time.Second)
	}
	return d.Round(time.Millisecond)
}

// ConfigError returns an error that matches [ErrConfig].
func ConfigError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConfig, fmt.Sprintf(format, args...))
}
