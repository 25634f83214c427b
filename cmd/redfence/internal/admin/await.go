package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

const awaitInterval = 100 * time.Millisecond

// AwaitAll returns the masters' states once all of them vote, and says once
// what it waits for. It gives up after the timeout, unless that is zero, or when
// a master refuses the client.
func AwaitAll(ctx context.Context, client *redlock.Client, timeout time.Duration, say func(string, ...any)) ([]redlock.MasterStatus, error) {
	return await(ctx, client, timeout, say, NotVoting)
}

// AwaitOne is [AwaitAll] for the master at one place in the list. The others need not vote.
func AwaitOne(ctx context.Context, client *redlock.Client, master int, timeout time.Duration, say func(string, ...any)) error {
	_, err := await(ctx, client, timeout, say, func(states []redlock.MasterStatus) []redlock.MasterStatus {
		if states[master].State == redlock.SittingOut && isBeingBorn(states) {
			return nil
		}
		return NotVoting(states[master : master+1])
	})
	return err
}

// isBeingBorn reports whether no master that runs belongs to a group. One that
// is merely silent may belong to one, which the master in question has to catch up with.
func isBeingBorn(states []redlock.MasterStatus) bool {
	return !slices.ContainsFunc(states, func(m redlock.MasterStatus) bool {
		return m.Format != 0 || m.State == redlock.Down && !isAbsent(m.Err)
	})
}

func isAbsent(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && lookup.IsNotFound || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

// NotVoting returns the masters that do not vote.
func NotVoting(states []redlock.MasterStatus) []redlock.MasterStatus {
	return slices.DeleteFunc(slices.Clone(states), func(m redlock.MasterStatus) bool { return m.State == redlock.Voting })
}

func await(ctx context.Context, client *redlock.Client, timeout time.Duration, say func(string, ...any),
	awaited func([]redlock.MasterStatus) []redlock.MasterStatus,
) ([]redlock.MasterStatus, error) {
	for start, said := time.Now(), false; ; time.Sleep(awaitInterval) {
		states, err := client.Status(ctx)
		if err != nil && !errors.Is(err, redlock.ErrNoQuorum) {
			return states, err
		}
		var missing []string
		hopeless := false
		for _, m := range awaited(states) {
			missing = append(missing, m.Addr+": "+Describe(m))
			hopeless = hopeless || wire.Is[*wire.DeniedError](m.Err) || wire.Is[*wire.MismatchError](m.Err)
		}
		switch why := strings.Join(missing, "; "); {
		case missing == nil:
			return states, nil
		case hopeless || timeout > 0 && time.Since(start) >= timeout:
			return states, &notAllError{why}
		case !said:
			say("waiting for %s", why)
			said = true
		}
	}
}

// A notAllError is no quorum where the quorum is every master.
type notAllError struct{ why string }

func (e *notAllError) Error() string { return "not every master votes (" + e.why + ")" }
func (e *notAllError) Unwrap() error { return redlock.ErrNoQuorum }

// Describe returns a master's state in words.
func Describe(m redlock.MasterStatus) string {
	switch {
	case m.State == redlock.Voting:
		return "voting"
	case m.State == redlock.SittingOut && m.Left > 0:
		return fmt.Sprintf("sitting out for another %v", (m.Left + time.Second - 1).Truncate(time.Second))
	case m.State == redlock.SittingOut:
		return "sitting out until a majority of the masters answers"
	case errors.Is(m.Err, wire.ErrRegrouping):
		return fmt.Sprintf("sealed: %v", m.Err)
	default:
		return fmt.Sprintf("down: %v", m.Err)
	}
}

// Format returns the lowest that any master has, or zero if none has one.
func Format(states []redlock.MasterStatus) (format int) {
	for _, m := range states {
		if m.Format != 0 && (format == 0 || m.Format < format) {
			format = m.Format
		}
	}
	return format
}
