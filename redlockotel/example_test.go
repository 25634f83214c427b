package redlockotel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel"

	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
	"github.com/redfence/redfence/redlockotel"
)

func Example() {
	masters, err := redlocktest.New(3) // stands in for your own
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = masters.Close() }()

	observer, err := redlockotel.New(otel.GetMeterProvider())
	if err != nil {
		log.Panic(err)
	}
	client, err := redlock.Open(masters.Addrs(), redlock.WithObserver(observer))
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = client.Close() }()

	fmt.Println(client.Do(context.Background(), "report", func(context.Context, *redlock.Lease) error { return nil }))
	// Output: <nil>
}
