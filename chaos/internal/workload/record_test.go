package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// spyLease runs during at the moment when a real lease might free its keys.
type spyLease struct {
	until     time.Time
	extendErr error
	during    func()
}

func (*spyLease) Token() fencing.Token            { return 1 }
func (*spyLease) Permit() int                     { return 0 }
func (l *spyLease) Until() time.Time              { return l.until }
func (l *spyLease) Release(context.Context) error { l.during(); return nil }

func (l *spyLease) Extend(context.Context, time.Duration) error {
	l.during()
	return l.extendErr
}

func TestRecordIsTrueWhereverTheHolderIsKilled(t *testing.T) {
	var sent bytes.Buffer
	c := &client{clock: history.NewClock(history.NewOrigin()), lockClock: clock.NewSkewed(0.5), events: json.NewEncoder(&sent)}
	var last history.Acquire
	recordedLeft := func() time.Duration {
		for events := json.NewDecoder(&sent); events.More(); {
			if err := events.Decode(&Event{Acquire: &last}); err != nil {
				t.Fatal(err)
			}
		}
		return last.Until - c.clock.Now()
	}
	claimsWholeLease := func() {
		t.Helper()
		if left := recordedLeft(); left < 90*time.Minute || left > 2*time.Hour {
			t.Errorf("an hour on a clock at half speed is recorded as %v", left)
		}
	}
	claimsOnlyThePast := func() {
		t.Helper()
		if left := recordedLeft(); left > 0 || last.Until < last.Return {
			t.Errorf("the lease may be over, and the record is %v", last)
		}
	}

	lease := &spyLease{until: c.lockClock.Now().Time.Add(time.Hour), during: claimsOnlyThePast}
	e := (&lane{client: c}).begin(wish{names: []string{"a"}})
	e.granted(1, 0)
	e.trust(lease)
	claimsWholeLease()
	e.extend(t.Context(), lease, time.Hour)
	claimsWholeLease()
	lease.extendErr = errors.New("no quorum")
	e.extend(t.Context(), lease, time.Hour)
	claimsOnlyThePast()
	lease.extendErr = nil
	e.extend(t.Context(), lease, time.Hour)
	e.release(t.Context(), lease)
	claimsOnlyThePast()
}
