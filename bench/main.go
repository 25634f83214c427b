// Bench measures Redfence beside other locks, on good days and bad ones. See
// docs/benchmarks.md, or run it with -help.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"

	"github.com/redis/go-redis/v9/logging"

	"github.com/redfence/redfence/bench/internal/report"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
)

func main() {
	logging.Disable()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	o, err := parse(os.Args[1:], os.Stderr)
	if err != nil {
		return err
	}
	steps, err := o.plan(os.Stderr)
	if err != nil {
		return err
	}
	if o.cpuProfile != "" {
		f, err := os.Create(o.cpuProfile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var r result.Run
	scenario.Run(ctx, steps, o.Settings, func(s scenario.Step, t result.Trial) {
		r.Trials = append(r.Trials, t)
		fmt.Fprintln(os.Stderr, len(r.Trials), "of", len(steps), t.Scenario, t.Peer, report.Number(t.Figures[s.Scenario.Columns[0]]), t.Error)
	})
	report.Tables(os.Stdout, &r)
	return nil
}
