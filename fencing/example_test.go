package fencing_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/redfence/redfence/fencing"
)

func ExampleGuard() {
	var guard fencing.Guard
	var report string
	write := func(token fencing.Token, text string) error {
		return guard.Do(context.Background(), "report", token, func() error {
			report = text
			return nil
		})
	}

	fmt.Println(write(34, "from the new holder"))
	err := write(33, "from a holder that overslept")
	fmt.Println(errors.Is(err, fencing.ErrStale), err)
	fmt.Println(report)
	// Output:
	// <nil>
	// true stale fencing token: 33 is below 34, already seen for "report"
	// from the new holder
}

func ExampleGuard_DoShared() {
	var guard fencing.Guard
	ctx, work := context.Background(), func() error { return nil }

	fmt.Println("reader 35:", guard.DoShared(ctx, "report", 35, work))
	fmt.Println("reader 34:", guard.DoShared(ctx, "report", 34, work))
	fmt.Println("writer 33:", guard.Do(ctx, "report", 33, work))
	fmt.Println("writer 36:", guard.Do(ctx, "report", 36, work))
	fmt.Println("reader 35:", guard.DoShared(ctx, "report", 35, work))
	// Output:
	// reader 35: <nil>
	// reader 34: <nil>
	// writer 33: stale fencing token: 33 is below 35, already seen for "report"
	// writer 36: <nil>
	// reader 35: stale fencing token: 35 is below 36, already seen for "report"
}
