package locktest

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/redlock"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantErr ends the test unless err matches target and has all the phrases.
func WantErr(t testing.TB, err, target error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("error %q does not say %q", err, phrase)
		}
	}
}

// Eventually waits until ok holds.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Await returns the next value from ch.
func Await[T any](t testing.TB, what string, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(Patience):
		t.Fatalf("timed out waiting for %s", what)
		panic("unreachable")
	}
}

// AwaitState has c ask the masters until the given ones are in a state.
func AwaitState(t testing.TB, c *redlock.Client, state redlock.MasterState, masters ...int) {
	t.Helper()
	Eventually(t, "masters to be "+string(state), func() bool {
		statuses, _ := c.Status(t.Context())
		for _, i := range masters {
			if statuses[i].State != state {
				return false
			}
		}
		return true
	})
}
