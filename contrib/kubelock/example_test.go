package kubelock_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/client-go/tools/leaderelection"

	"github.com/redfence/redfence/contrib/kubelock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

func Example() {
	masters, err := redlocktest.New(3) // stands in for your own
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = masters.Close() }()
	client, err := redlock.Open(masters.Addrs())
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = client.Close() }()
	var storage fencing.Guard

	lock := kubelock.New(client, "controller", "pod-1")
	lead := func(ctx context.Context) error {
		lease, err := lock.Lease(ctx)
		if err != nil {
			return err
		}
		ctx, cancel := lease.Within(ctx)
		defer cancel()
		return storage.Do(ctx, "controller", lease.Token(), func() error {
			fmt.Println("reconciling")
			return nil
		})
	}

	ctx, resign := context.WithCancel(context.Background())
	defer resign()
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) {
				defer resign()
				fmt.Println(lead(ctx))
			},
			OnStoppedLeading: func() { fmt.Println("stopped") },
		},
	})
	// Output:
	// reconciling
	// <nil>
	// stopped
}
