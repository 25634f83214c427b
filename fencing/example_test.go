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
