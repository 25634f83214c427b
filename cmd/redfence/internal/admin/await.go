package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

const awaitInterval = 100 * time.Millisecond

// AwaitAll returns the masters' states once all of them vote, and says once
// what it waits for. It gives up after the timeout, unless that is zero, or when
// a master refuses the client.
func AwaitAll(ctx context.Context, client *redlock.Client, timeout time.Duration, say func(string, ...any)) ([]redlock.MasterStatus, error) {
	for start, said := time.Now(), false; ; time.Sleep(awaitInterval) {
		states, err := client.Status(ctx)
		if err != nil && !errors.Is(err, redlock.ErrNoQuorum) {
			return states, err
		}
		var missing []string
		hopeless := false
		for _, m := range states {
			if m.State != redlock.Voting {
				missing = append(missing, m.Addr+": "+Describe(m))
			}
			hopeless = hopeless || wire.Is[*wire.DeniedError](m.Err) || wire.Is[*wire.MismatchError](m.Err)
		}
		switch why := strings.Join(missing, "; "); {
		case missing == nil:
			return states, err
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
