//go:build unix

package compat_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

// A fleet is the program in ./load, once for each release, and what they have done.
type fleet struct {
	*group
	clock history.Clock
	stops []func()

	mu    sync.Mutex
	calls []history.Acquire
}

func (g *group) load(maxTTL time.Duration) *fleet {
	var programs []string
	for _, r := range both {
		programs = append(programs, r.program(g.t, "internal/testkit/compat/load", "main.go"))
	}
	origin := history.NewOrigin()
	f := &fleet{group: g, clock: history.NewClock(origin)}
	for client, r := range both {
		args := []string{fmt.Sprint("-origin=", int64(origin)), fmt.Sprint("-client=", client), fmt.Sprint("-max-ttl=", maxTTL)}
		cmd := exec.CommandContext(g.t.Context(), programs[client], append(args, g.Addrs()...)...)
		cmd.Stderr, cmd.SysProcAttr = os.Stderr, testbed.ChildAttr()
		input, err := cmd.StdinPipe()
		must(g.t, err)
		output, err := cmd.StdoutPipe()
		must(g.t, err)
		must(g.t, cmd.Start())
		ended := make(chan error, 1)
		go func() {
			f.collect(json.NewDecoder(output))
			ended <- cmd.Wait()
		}()
		f.stops = append(f.stops, func() {
			must(g.t, input.Close())
			must(g.t, locktest.Await(g.t, r.name+" to stop", ended))
		})
	}
	return f
}

func (f *fleet) collect(lines *json.Decoder) {
	for {
		var a history.Acquire
		if lines.Decode(&a) != nil {
			return
		}
		f.mu.Lock()
		f.calls = append(f.calls, a)
		f.mu.Unlock()
	}
}

// find returns the calls of a release and workload that began after a time, and ended so.
func (f *fleet) find(r release, workload string, after time.Duration, outcome history.Outcome) []history.Acquire {
	f.mu.Lock()
	defer f.mu.Unlock()
	var found []history.Acquire
	for _, a := range f.calls {
		if a.Client == slices.Index(both, r) && a.Workload == workload && a.Call >= after && a.Outcome == outcome {
			found = append(found, a)
		}
	}
	return found
}

var workloads = []string{"lock", "several", "semaphore", "free"}

// progresses waits until each release has got n more grants of each kind.
func (f *fleet) progresses(n int, releases ...release) {
	f.t.Helper()
	now := f.clock.Now()
	for _, r := range releases {
		for _, workload := range workloads {
			locktest.Eventually(f.t, fmt.Sprintf("%s to get %d grants of %q", r.name, n, workload), func() bool {
				return len(f.find(r, workload, now, history.OK)) >= n
			})
		}
	}
}

// judge ends the load, and checks its history. That lists no fault, so nothing is excused.
func (f *fleet) judge() {
	f.t.Helper()
	for _, stop := range f.stops {
		stop()
	}
	h := &history.History{Run: history.Run{Masters: len(f.Group), Clients: len(both), End: f.clock.Now()}, Acquires: f.calls}
	for _, result := range []check.Result{check.TokenOrder(h), check.OneHolder(h), check.Semaphore(h)} {
		f.t.Logf("%s: %s", result.Name, result.Summary)
		if result.Verdict != check.Held || len(result.Excused) > 0 {
			findings := slices.Concat(result.Violations, result.Excused)
			f.t.Errorf("%s: %v: %v", result.Name, result.Verdict, findings[:min(3, len(findings))])
		}
	}
	for _, workload := range workloads {
		f.t.Logf("%s: %d grants to release 1, %d to today's", workload,
			len(f.find(first, workload, 0, history.OK)), len(f.find(today, workload, 0, history.OK)))
	}
}
