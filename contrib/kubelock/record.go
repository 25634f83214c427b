package kubelock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/redfence/redfence/redlock"
)

// Get returns the holder's record, or a NotFound if the lock is free. The leader
// gets its own without asking a master, so that an outage cannot delay its stop.
//
// The masters store no record. Another holder's has its identity, when it asked
// for the lock, the seconds that it has left, and now as its time of renewal.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	t := l.current()
	record := t.record
	if t.lease == nil || t.lease.Err() != nil {
		holder, err := l.client.Inspect(ctx, l.name)
		if errors.Is(err, redlock.ErrNotHeld) {
			return nil, nil, apierrors.NewNotFound(resource, l.name)
		} else if err != nil {
			return nil, nil, err
		}
		record = l.recordOf(holder)
	}
	raw, err := json.Marshal(record)
	return &record, raw, err
}

func (l *Lock) recordOf(holder redlock.Holder) resourcelock.LeaderElectionRecord {
	// To client-go an empty identity means free, and its own means that it leads.
	identity := holder.Owner
	switch identity {
	case "":
		identity = "(unknown)"
	case l.identity:
		identity += " (another term)"
	}
	return resourcelock.LeaderElectionRecord{
		HolderIdentity:       identity,
		LeaseDurationSeconds: int(max(holder.Left, 0)/time.Second) + 1,
		AcquireTime:          metav1.NewTime(holder.Since),
		RenewTime:            metav1.Now(), // client-go takes a record that stays the same for expired
	}
}

// check refuses a record that the lock cannot stand for.
func (l *Lock) check(record resourcelock.LeaderElectionRecord) error {
	switch {
	case record.HolderIdentity != l.identity:
		return fmt.Errorf("%w: the lock of %q cannot make %q the leader", redlock.ErrConfig, l.identity, record.HolderIdentity)
	case record.LeaseDurationSeconds < 1:
		return fmt.Errorf("%w: LeaseDuration must be at least a second, since client-go rounds it down", redlock.ErrConfig)
	}
	return nil
}

func ttl(record resourcelock.LeaderElectionRecord) time.Duration {
	return time.Duration(record.LeaseDurationSeconds) * time.Second
}
