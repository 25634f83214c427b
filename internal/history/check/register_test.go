package check

import (
	"testing"
	"time"

	"github.com/redfence/redfence/internal/history"
)

func TestASearchEndsWhenItsMemoryIsUsedUp(t *testing.T) {
	// The orders of the writes are beyond counting, and none explains the read.
	accesses := []history.Access{{Token: 1, Call: 1, Return: 1, Value: history.Value{Version: 1}, Outcome: history.OK}}
	for range 40 {
		accesses = append(accesses, history.Access{Token: 1, Write: true, Return: 1, Outcome: history.OK})
	}
	if verdict, _, fits := (part{ops: operations(accesses)}).search(1<<20, time.Minute); fits {
		t.Errorf("got %v within a mebibyte", verdict)
	}
}
