package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/redfence/redfence/redlock"
)

func ExampleWithShared() {
	client, done := open()
	defer done()
	ctx := context.Background()
	for range 2 {
		_, err := client.Acquire(ctx, "prices", redlock.WithShared(), redlock.WithAutoRenew())
		fmt.Println("a reader is in:", err == nil)
	}
	_, err := client.TryAcquire(ctx, "prices")
	fmt.Println("a writer is kept out:", errors.Is(err, redlock.ErrHeld))
	// Output:
	// a reader is in: true
	// a reader is in: true
	// a writer is kept out: true
}

func ExampleClient_Adopt() {
	client, done := open()
	defer done()
	ctx := context.Background()
	giver, err := client.Acquire(ctx, "order:17", redlock.WithTTL(time.Minute))
	if err != nil {
		log.Panic(err)
	}
	handle, err := giver.Detach()
	if err != nil {
		log.Panic(err)
	}

	// The handle is plain text, so the rest can run in another process.
	heir, err := client.Adopt(ctx, handle)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = heir.Release(ctx) }()
	fmt.Println("the heir's token is higher:", heir.Token() > giver.Token())
	_, err = client.Adopt(ctx, handle)
	fmt.Println("a second heir is refused:", errors.Is(err, redlock.ErrLost))
	// Output:
	// the heir's token is higher: true
	// a second heir is refused: true
}

func ExampleWithMaxWait() {
	client, done := open()
	defer done()
	ctx := context.Background()
	if _, err := client.Acquire(ctx, "report", redlock.WithAutoRenew()); err != nil {
		log.Panic(err)
	}

	err := client.Do(ctx, "report", func(context.Context, *redlock.Lease) error {
		fmt.Println("this could take as long as it needs")
		return nil
	}, redlock.WithMaxWait(time.Second))
	fmt.Println("gave up:", errors.Is(err, redlock.ErrHeld) || errors.Is(err, redlock.ErrNoQuorum))
	// Output: gave up: true
}

func ExampleWithMinHold() {
	client, done := open()
	defer done()
	for _, scheduler := range []string{"early", "late"} {
		err := client.Do(context.Background(), "tick", func(context.Context, *redlock.Lease) error {
			fmt.Println("the", scheduler, "scheduler runs the job")
			return nil
		}, redlock.WithMaxWait(0), redlock.WithMinHold(30*time.Second))
		if errors.Is(err, redlock.ErrHeld) {
			fmt.Println("the", scheduler, "scheduler skips it")
		}
	}
	// Output:
	// the early scheduler runs the job
	// the late scheduler skips it
}

func ExampleClient_Shutdown() {
	client, done := open()
	defer done()
	working := make(chan struct{})
	go func() {
		_ = client.Do(context.Background(), "import", func(ctx context.Context, lease *redlock.Lease) error {
			close(working)
			<-ctx.Done()
			fmt.Println("tidying up, still under the lock:", lease.Err() == nil)
			return nil
		})
	}()
	<-working

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println("shut down:", client.Shutdown(ctx))
	// Output:
	// tidying up, still under the lock: true
	// shut down: <nil>
}
