//go:build unix

package election_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
)

// A record gathers what the candidate processes print.
type record struct {
	mu      sync.Mutex
	leader  int // the candidate with the highest token
	token   int64
	terms   map[int64]bool
	refused int
}

func (r *record) note(t *testing.T, candidate int, what string, token int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if what == "refused" {
		r.refused++
		return
	}
	if r.terms[token] {
		t.Errorf("two terms have token %d", token)
	}
	if r.terms[token] = true; token > r.token {
		r.leader, r.token = candidate, token
	}
}

func (r *record) latest() (leader int, token int64, refused int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leader, r.token, r.refused
}

func TestTwentyFailoversAmongFiveProcesses(t *testing.T) {
	t.Parallel()
	bed, storage := locktest.WarmBed(t, 5), locktest.NewBed(t, 1)
	links, err := network.New(5, bed.Addrs())
	must(t, err)
	t.Cleanup(func() { must(t, links.Close()) })

	seen := &record{terms: map[int64]bool{}}
	var processes [5]*os.Process
	start := func(i int) {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), "CANDIDATE_MASTERS="+strings.Join(links.Addrs(i), ","), "CANDIDATE_STORAGE="+storage.Addrs()[0])
		cmd.Stderr, cmd.SysProcAttr = os.Stderr, testbed.ChildAttr()
		_, err := cmd.StdinPipe()
		must(t, err)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		processes[i] = cmd.Process
		var reader sync.WaitGroup
		reader.Go(func() {
			for {
				var what string
				var token int64
				if _, err := fmt.Fscanln(out, &what, &token); err != nil {
					return
				}
				seen.note(t, i, what, token)
			}
		})
		t.Cleanup(func() {
			_ = cmd.Process.Kill()
			reader.Wait()
			_ = cmd.Wait()
		})
	}
	for i := range processes {
		start(i)
	}
	cutOff := func(i int, silent bool) {
		for m := range bed.Group {
			must(t, links.Set(i, m, network.Condition{Silent: silent}))
		}
	}

	locktest.Eventually(t, "a first leader", func() bool { _, token, _ := seen.latest(); return token > 0 })
	for round := range 20 {
		old, oldToken, _ := seen.latest()
		replaced := func() {
			began := time.Now()
			locktest.Eventually(t, "a new leader", func() bool {
				leader, token, _ := seen.latest()
				return leader != old && token > oldToken
			})
			t.Logf("round %d: replaced after %v", round, time.Since(began).Round(time.Millisecond))
		}
		switch round % 3 {
		case 0:
			must(t, processes[old].Kill())
			replaced()
			start(old)
		case 1:
			must(t, testbed.Freeze(processes[old]))
			replaced()
			must(t, testbed.Thaw(processes[old]))
		case 2:
			cutOff(old, true)
			replaced()
			cutOff(old, false)
		}
	}

	var written []int64
	must(t, storage.Redis[0].LRange(t.Context(), "log", 0, -1).ScanSlice(&written))
	if !slices.IsSorted(written) || len(slices.Compact(written)) <= 20 {
		t.Fatalf("storage accepted these terms, in this order: %d", slices.Compact(written))
	}
	locktest.Eventually(t, "a stopped leader's write to be refused", func() bool { _, _, refused := seen.latest(); return refused > 0 })
}
