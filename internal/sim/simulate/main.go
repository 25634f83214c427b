// Command simulate runs the simulator on a range of seeds. See docs/simulator.md.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/redfence/redfence/internal/sim"
)

// longCampaign is how many seeds are enough to reach every rare branch.
const longCampaign = 400

func main() {
	// A run keeps little and makes much garbage.
	debug.SetGCPercent(800)
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		if !errors.Is(err, errFailed) {
			fmt.Fprintln(os.Stderr, "simulate:", err)
		}
		os.Exit(1)
	}
}

var errFailed = errors.New("the campaign failed")

func run(args []string, stdout, progress io.Writer) error {
	flags := flag.NewFlagSet("simulate", flag.ExitOnError)
	seeds := flags.String("seeds", "1-200", "one seed, or a range of them")
	trace := flags.Bool("trace", false, "print each call that a master runs")
	branches := flags.Bool("branches", false, "print how often each rare branch was reached")
	noCrowds := flags.Bool("no-crowds", false, "leave out the runs with a crowd, which bring many grants and few races")
	climate := flags.String("climate", "", "only the runs of this climate, such as rolling")
	failures := flags.Int("failures", 10, "stop after this many seeds have failed")
	_ = flags.Parse(args) // exits on an error
	first, last, err := parseSeeds(*seeds)
	if err != nil {
		return err
	}

	out := bufio.NewWriter(stdout)
	defer func() { _ = out.Flush() }()
	campaign := sim.Campaign{First: first, Last: last, Workers: runtime.GOMAXPROCS(0), NoCrowds: *noCrowds, Climate: *climate}
	if *trace {
		campaign.Trace, campaign.Workers = out, 1
	}
	began, shown := time.Now(), time.Now()
	campaign.After = func(sum sim.Totals, report string) bool {
		if report != "" {
			*failures--
			fmt.Fprintln(out, report)
			_ = out.Flush()
		}
		if time.Since(shown) > 5*time.Second {
			shown = time.Now()
			fmt.Fprintf(progress, "%d of %d seeds, %d grants, %.0f a second\n", sum.Seeds, last-first+1, sum.Grants, float64(sum.Grants)/time.Since(began).Seconds())
		}
		return *failures > 0
	}
	sum, err := campaign.Run()
	if err != nil {
		return err
	}

	if sum.Seeds == 0 {
		return errors.New("-climate and -no-crowds leave none of these seeds")
	}
	if *branches {
		for _, b := range slices.Sorted(maps.Keys(sum.Reached)) {
			fmt.Fprintf(out, "%10d  %s\n", sum.Reached[b], b)
		}
	}
	if unreached := sum.Unreached(); sum.Seeds >= longCampaign && *climate == "" && len(unreached) > 0 {
		fmt.Fprintf(out, "never reached: %q\n", unreached)
		err = errFailed
	}
	if fmt.Fprintln(out, sum); sum.Violations > 0 {
		err = errFailed
	}
	return err
}

var seedRange = regexp.MustCompile(`^\s*(\d{1,18})\s*(?:(?:-|\.\.)\s*(\d{1,18})\s*)?$`)

func parseSeeds(text string) (first, last uint64, err error) {
	if m := seedRange.FindStringSubmatch(text); m != nil {
		first, _ = strconv.ParseUint(m[1], 10, 64)
		if last = first; m[2] != "" {
			last, _ = strconv.ParseUint(m[2], 10, 64)
		}
		if first <= last {
			return first, last, nil
		}
	}
	return 0, 0, fmt.Errorf("the seeds are %q: give one number, or a rising range such as 1-200", text)
}
