package redlock

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// ErrHeld means that a majority answered and the lock is taken. See [HeldError].
	ErrHeld = errors.New("lock is held")

	// ErrNoQuorum means that too few masters voted in time. See [QuorumError].
	ErrNoQuorum = errors.New("no quorum")

	// ErrLost means that a lease ended before it was released. It never comes back.
	ErrLost = errors.New("lease lost")

	// ErrClosed means that the client has been closed.
	ErrClosed = errors.New("client closed")

	// ErrConfig means that an argument, an option or the list of masters is
	// wrong. Trying again does not help.
	ErrConfig = errors.New("invalid configuration")

	// ErrNotHeld means that no majority of the masters shows one holder.
	ErrNotHeld = errors.New("lock is not held")
)

// A HeldError says who is in the way. It matches [ErrHeld].
type HeldError struct {
	Name string
	// Owner is the holder's label. It is empty if the key is another program's,
	// or if the lock is free and kept for an earlier waiter.
	Owner string
	// Left is the time until the lock expires unless it is renewed. It is
	// negative for a key that never expires.
	Left    time.Duration
	Masters []MasterError

	blocker blocker
	split   bool // nobody was seen on a majority, so the lock may be free
}

// A blocker is what keeps a master from voting for a name.
type blocker struct {
	kind blockerKind
	id   string // an attempt, a ticket or a foreign value
}

type blockerKind int

const (
	byLease blockerKind = iota
	byForeignKey
	byWaiter
)

func (e *HeldError) Error() string {
	var text string
	switch {
	case e.blocker.kind == byWaiter:
		text = fmt.Sprintf("lock %q is held for an earlier waiter", e.Name)
	case e.blocker.kind == byLease:
		text = fmt.Sprintf("lock %q is held by %q for another %v", e.Name, e.Owner, rounded(e.Left))
	case e.Left < 0:
		text = fmt.Sprintf("lock %q is held by another program's key, which never expires", e.Name)
	default:
		text = fmt.Sprintf("lock %q is held by another program for another %v", e.Name, rounded(e.Left))
	}
	return text + listMasters(e.Masters)
}

// Unwrap returns [ErrHeld].
func (e *HeldError) Unwrap() error { return ErrHeld }

// A QuorumError says what each master did. It matches [ErrNoQuorum].
type QuorumError struct {
	Masters []MasterError

	reason string
	denied bool // by so many masters that waiting is useless
	split  bool // a majority voted and then failed to agree on the token
}

func (e *QuorumError) Error() string {
	return fmt.Sprintf("%v: %s%s", ErrNoQuorum, e.reason, listMasters(e.Masters))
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

func rounded(d time.Duration) time.Duration {
	if d >= 10*time.Second {
		return d.Round(time.Second)
	}
	return d.Round(time.Millisecond)
}

func configError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConfig, fmt.Sprintf(format, args...))
}

// gaveUp returns the error of a call that ended with its context.
func gaveUp(ctx context.Context, reason error) error {
	return fmt.Errorf("%w: %w", ctx.Err(), reason)
}
