package redlock

import (
	"errors"
	"time"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
)

var (
	// ErrHeld means that a majority answered and the lock is taken. See [HeldError].
	ErrHeld = protocol.ErrHeld

	// ErrNoQuorum means that too few masters voted in time. See [QuorumError].
	ErrNoQuorum = protocol.ErrNoQuorum

	// ErrDenied means a wrong password or a missing right, on so many masters that
	// no majority is left. An error that matches it matches [ErrNoQuorum] too.
	ErrDenied = errors.New("access denied")

	// ErrLost means that a lease ended before it was released. It never comes back.
	// [Lease.Err] reports a release with it too, and [Client.Adopt] a spent handle.
	ErrLost = protocol.ErrLost

	// ErrClosed means that the client has been closed, or is shutting down.
	ErrClosed = protocol.ErrClosed

	// ErrConfig means that an argument, an option or the list of masters is
	// wrong. Trying again does not help.
	ErrConfig = protocol.ErrConfig

	// ErrNotHeld means that no majority of the masters shows one holder.
	ErrNotHeld = protocol.ErrNotHeld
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

	by protocol.Blocker
}

func (e *HeldError) Error() string {
	return (&protocol.HeldError{Name: e.Name, Owner: e.Owner, Left: e.Left, By: e.by, Masters: convert[protocol.MasterError](e.Masters)}).Error()
}

// Unwrap returns [ErrHeld].
func (e *HeldError) Unwrap() error { return ErrHeld }

// A QuorumError says what each master did. It matches [ErrNoQuorum], and
// [ErrDenied] too if that is the cause.
type QuorumError struct {
	Masters []MasterError

	reason string
	denied bool
}

func (e *QuorumError) Error() string {
	return (&protocol.QuorumError{Reason: e.reason, Masters: convert[protocol.MasterError](e.Masters)}).Error()
}

// Unwrap returns [ErrNoQuorum].
func (e *QuorumError) Unwrap() error { return ErrNoQuorum }

// Is reports whether target is [ErrDenied], if that is the cause.
func (e *QuorumError) Is(target error) bool { return e.denied && target == ErrDenied }

// A MasterError is one master's part in a call that failed.
type MasterError struct {
	Addr string
	Err  error // nil if the master did what it was asked
}

type masterError = struct {
	Addr string
	Err  error
}

func convert[To, From ~masterError](from []From) []To {
	to := make([]To, len(from))
	for i, m := range from {
		to[i] = To(m)
	}
	return to
}

// public gives an operation's error the types that this package promises.
func public(err error) error {
	switch e := err.(type) { //nolint:errorlint // the core returns these as they are
	case *protocol.HeldError:
		return &HeldError{Name: e.Name, Owner: e.Owner, Left: e.Left, Masters: convert[MasterError](e.Masters), by: e.By}
	case *protocol.QuorumError:
		return &QuorumError{Masters: convert[MasterError](e.Masters), reason: e.Reason, denied: e.Denied}
	case *driver.GaveUpError:
		return &driver.GaveUpError{Context: e.Context, Reason: public(e.Reason)}
	}
	return err
}

var configError = protocol.ConfigError
