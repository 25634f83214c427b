// Bench measures Redfence beside other locks, on good days and bad ones. See
// docs/benchmarks.md, or run it with -help.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/redfence/redfence/bench/internal/report"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/rig"
	"github.com/redfence/redfence/bench/internal/scenario"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

func main() {
	logging.Disable() // or the peers' clients print every failed dial
	scenario.ServeIfChild()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
	case errors.Is(err, errUsage):
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails if it could not measure. A target that is missed is no failure.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	if o.docs != "" {
		if err := report.CheckDocs(o.docs); err != nil {
			return err
		}
	}
	var r *result.Run
	if o.from != "" {
		r, err = report.Load(o.from)
	} else {
		r, err = measure(ctx, o, stderr)
	}
	if err != nil {
		return err
	}

	err = errors.Join(os.MkdirAll(o.out, 0o777), report.Save(o.out, r))
	if err == nil {
		fmt.Fprintf(stderr, "Wrote the results to %s.\n\n", o.out)
	}
	report.Print(stdout, r)
	switch broken := len(r.Broken()); {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return errors.New("interrupted, so the results are partial")
	case broken > 0:
		return fmt.Errorf("%d of %d trials broke off", broken, len(r.Trials))
	case o.docs != "":
		return report.RefreshDocs(o.docs, r)
	}
	return nil
}

func measure(ctx context.Context, o options, progress io.Writer) (_ *result.Run, err error) {
	steps, err := o.plan(progress)
	if err != nil {
		return nil, err
	}
	if len(o.Masters) > 0 {
		err = rig.Reach(ctx, o.Masters)
	} else {
		_, err = testbed.FindBinary()
	}
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.out, 0o777); err != nil { // better to fail now than after the run
		return nil, err
	}
	if o.cpuProfile != "" {
		profile, createErr := os.Create(o.cpuProfile)
		if createErr != nil {
			return nil, createErr
		}
		defer func() { err = errors.Join(err, profile.Close()) }()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return nil, err
		}
		defer pprof.StopCPUProfile()
	}

	r := &result.Run{
		Command: o.command, Started: time.Now(), Borrowed: len(o.Masters),
		Machine: describeMachine(), Software: describeSoftware(len(o.Masters) == 0),
	}
	elapsed := func() time.Duration { return time.Since(r.Started).Round(time.Second) }
	runner := scenario.Runner{
		Settings: o.Settings, InProcess: o.cpuProfile != "",
		Done: func(s scenario.Step, t result.Trial) {
			r.Trials = append(r.Trials, t)
			fmt.Fprintf(progress, "%6v %3d/%d  round %d  %-16s %-15s %s\n", elapsed(), len(r.Trials), len(steps), t.Round, t.Scenario, t.Peer, report.Outcome(s.Scenario, t))
		},
		Holding: func(trials int) {
			fmt.Fprintf(progress, "%6v the last %d hold their leases side by side for %v\n", elapsed(), trials, o.Hold)
		},
	}
	runner.Run(ctx, steps)
	r.Seconds = elapsed().Seconds()
	return r, nil
}
