package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

// open stands in for redlock.Open with your own masters.
func open() (client *redlock.Client, done func()) {
	masters, err := redlocktest.New(3)
	if err != nil {
		log.Panic(err)
	}
	if client, err = redlock.Open(masters.Addrs()); err != nil {
		log.Panic(err)
	}
	return client, func() { _, _ = client.Close(), masters.Close() }
}

func Example() {
	client, done := open()
	defer done()
	var storage fencing.Guard

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := client.Do(ctx, "invoices", func(ctx context.Context, lease *redlock.Lease) error {
		return storage.Do(ctx, "invoices", lease.Token(), func() error {
			fmt.Println("writing")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// writing
	// <nil>
}

func ExampleClient_TryAcquire() {
	client, done := open()
	defer done()
	ctx := context.Background()
	lease, err := client.Acquire(ctx, "report", redlock.WithOwner("nightly"), redlock.WithAutoRenew())
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = lease.Release(ctx) }()

	_, err = client.TryAcquire(ctx, "report")
	if held, ok := errors.AsType[*redlock.HeldError](err); ok {
		fmt.Println(held.Name, "is held by", held.Owner)
	}
	// Output: report is held by nightly
}

func ExampleWithPermits() {
	client, done := open()
	defer done()
	for range 3 {
		_, err := client.TryAcquire(context.Background(), "exports", redlock.WithPermits(2))
		fmt.Println("granted:", err == nil)
	}
	// Output:
	// granted: true
	// granted: true
	// granted: false
}

func ExampleWithReentry() {
	client, done := open()
	defer done()
	err := client.Do(context.Background(), "ledger", func(ctx context.Context, outer *redlock.Lease) error {
		return client.Do(ctx, "ledger", func(_ context.Context, inner *redlock.Lease) error {
			fmt.Println("same token:", inner.Token() == outer.Token())
			return nil
		}, redlock.WithReentry())
	})
	fmt.Println(err)
	// Output:
	// same token: true
	// <nil>
}
