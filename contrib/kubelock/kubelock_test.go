package kubelock_test

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/redfence/redfence/contrib/kubelock"
	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

const name = "controller"

func claim(identity string) resourcelock.LeaderElectionRecord {
	return resourcelock.LeaderElectionRecord{HolderIdentity: identity, LeaseDurationSeconds: 60}
}

var resignation = resourcelock.LeaderElectionRecord{LeaseDurationSeconds: 1}

func wantStatus(t *testing.T, err error, is func(error) bool) {
	t.Helper()
	if !is(err) {
		t.Fatalf("got error %v, with the status %q", err, apierrors.ReasonForError(err))
	}
}

func wantHolder(t *testing.T, lock *kubelock.Lock, identity string) {
	t.Helper()
	record, raw, err := lock.Get(t.Context())
	locktest.Must(t, err)
	if record.HolderIdentity != identity || record.LeaseDurationSeconds < 1 || len(raw) == 0 {
		t.Fatalf("got the record %s, want one of %q", raw, identity)
	}
}

func TestErrorsAndRecordsAreWhatClientGoExpects(t *testing.T) {
	t.Parallel()
	bed, ctx := locktest.WarmBed(t, 1), t.Context()
	client := bed.Client()
	a, b, twin := kubelock.New(client.Client, name, "a"), kubelock.New(client.Client, name, "b"), kubelock.New(client.Client, name, "a")
	_, _, err := a.Get(ctx)
	wantStatus(t, err, apierrors.IsNotFound)
	locktest.WantErr(t, a.Create(ctx, claim("b")), redlock.ErrConfig, "cannot make")
	locktest.WantErr(t, a.Update(ctx, resourcelock.LeaderElectionRecord{HolderIdentity: "a"}), redlock.ErrConfig, "LeaseDuration")

	locktest.Must(t, a.Create(ctx, claim("a")))
	wantStatus(t, b.Create(ctx, claim("b")), apierrors.IsAlreadyExists)
	wantStatus(t, twin.Update(ctx, claim("a")), apierrors.IsConflict)
	locktest.Must(t, twin.Update(ctx, resignation))
	wantHolder(t, a, "a")
	wantHolder(t, b, "a")
	wantHolder(t, twin, "a (another term)")
	_, err = twin.Lease(ctx)
	locktest.WantErr(t, err, election.ErrNotLeader)

	locktest.Must(t, a.Update(ctx, resignation))
	locktest.Must(t, b.Update(ctx, claim("b")))
	bed.Do(nil, "set", name, "another program's")
	wantHolder(t, a, "(unknown)")

	client.Links[0].Cut()
	_, _, err = a.Get(ctx)
	locktest.WantErr(t, err, redlock.ErrNoQuorum)
}

func TestLostTermIsNotResumed(t *testing.T) {
	t.Parallel()
	bed, ctx := locktest.WarmBed(t, 1), t.Context()
	lock := kubelock.New(bed.Open(), name, "a")
	locktest.Must(t, lock.Create(ctx, claim("a")))
	bed.Do(nil, "del", name)
	locktest.WantErr(t, lock.Update(ctx, claim("a")), redlock.ErrLost)
	bed.AwaitHolding(name, 0)

	wantStatus(t, lock.Create(ctx, claim("a")), apierrors.IsAlreadyExists)
	wantStatus(t, lock.Update(ctx, claim("a")), apierrors.IsConflict)
	_, err := lock.Lease(ctx)
	locktest.WantErr(t, err, election.ErrNotLeader)

	lock.RecordEvent("stopped leading")
	locktest.Must(t, lock.Create(ctx, claim("a")))
	old, end := context.WithCancel(ctx)
	end()
	_, err = lock.Lease(old)
	locktest.WantErr(t, err, election.ErrNotLeader)
}

func TestNoReleaseAfterAFailedRenewal(t *testing.T) {
	t.Parallel()
	bed, ctx := locktest.WarmBed(t, 1), t.Context()
	client := bed.Client()
	lock := kubelock.New(client.Client, name, "a")
	locktest.Must(t, lock.Create(ctx, claim("a")))
	client.Links[0].Cut()
	locktest.WantErr(t, lock.Update(ctx, claim("a")), redlock.ErrNoQuorum)
	wantHolder(t, lock, "a")
	client.Links[0].Heal()
	locktest.AwaitState(t, client.Client, redlock.Voting, 0)

	locktest.Must(t, lock.Update(ctx, resignation))
	locktest.Must(t, client.Close())
	if bed.Holding(name) != 1 {
		t.Fatal("the lock was freed while client-go had yet to stop the leader")
	}
}
