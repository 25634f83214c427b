// Redfence-chaos tests the lock under faults, and checks the history of the run.
//
//	redfence-chaos --seed 7 --duration 30s --out DIR
//	redfence-chaos check DIR/history.json
//
// It exits with 0 if every check held, 1 for a violation, and 2 if the run was
// inconclusive or impossible. See docs/chaos.md.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/redfence/redfence/chaos"
)

func main() {
	// A closed pipe, as after "| head", must not end the run before it cleans up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if len(os.Args) > 1 && os.Args[1] == "check" {
		stop() // it has nothing to clean up, so a signal may end it at once
	}
	code := chaos.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
