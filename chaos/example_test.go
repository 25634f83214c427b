package chaos_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/redfence/redfence/chaos"
)

// In this saved run one holder was stopped past its lease, and the guard
// refused its write.
func ExampleMain() {
	args := []string{"check", "../internal/history/testdata/format1.json"}
	fmt.Println("exit code", chaos.Main(context.Background(), args, os.Stdout, os.Stderr))
	// Output:
	// held          token order      37 grants on 4 locks, 0 with a repeated or lower token
	// held          one holder       0 overlaps
	// held          fenced register  47 accesses, 1 refused as stale
	// held          no lost update   22 writes, 0 lost
	// held          progress         every name granted within 408ms of healing (limit 7s)
	// held          coverage         3 of 3 faults fired, 14 grants among them
	// verdict=held grants=37 faults=3 stale_writes=1 violations=0 excused=0
	// repeat:  redfence-chaos --seed 1 --duration 2s --backend process --lock redfence --masters 3 --clients 3 --max-ttl 1s --workload counter --faults flush,pause-client,drift
	// exit code 0
}

// This is the main function of a program that tests a lock of its own.
func ExampleLock() {
	mine := chaos.Lock{
		Name: "mine",
		Open: func(s chaos.Settings) (chaos.Client, error) { return yesMan{s}, nil },
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := chaos.Main(ctx, os.Args[1:], os.Stdout, os.Stderr, mine)
	stop()
	os.Exit(code)
}
