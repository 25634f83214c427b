package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/report"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
)

// add records one figure for each round.
func add(run *result.Run, scenario, peer string, m result.Metric, values ...float64) {
	for i, v := range values {
		run.Trials = append(run.Trials, result.Trial{Scenario: scenario, Peer: peer, Round: i + 1, Figures: result.Figures{m: v}})
	}
}

func TestVerdictsFollowTheFigures(t *testing.T) {
	var run result.Run
	add(&run, scenario.Callers(64), peer.Redfence, result.Cycles, 600, 70, 9000)
	add(&run, scenario.Callers(64), peer.RedsyncTuned, result.Cycles, 100, 10, 100)
	add(&run, scenario.Callers(64), peer.Rueidislock, result.Cycles, 2000)
	add(&run, scenario.Contended, peer.Redfence, result.Cycles, 400)
	add(&run, scenario.Contended, peer.RedsyncRetry, result.Cycles, 100)
	add(&run, scenario.Contended, peer.RedsyncTuned, result.Cycles, 500)
	add(&run, scenario.Frozen, peer.Redfence, result.Failed, 0, 1, 0)
	add(&run, scenario.ManyNames, peer.Redfence, result.OneRound, 98.99)
	add(&run, scenario.Leases100k, peer.Redfence, result.Lost, 0)
	add(&run, scenario.Leases100k, peer.Redfence, result.HeldFor, 5)

	var out strings.Builder
	report.Print(&out, &run)
	text := strings.Join(strings.Fields(out.String()), " ")
	for why, row := range map[string]string{
		"ratios are taken within a round":  "64 callers: cycles, × redsync-tuned | ≥ 8.5 | 7 |",
		"the range of the rounds is shown": "redfence | 600 | 7 (6 to 90) |",
		"a miss is called one":             "≥ 8.5 | 7 | **not met**",
		"the better rival counts":          "polling redsync | ≥ 1.2 | 0.8 | **not met**",
		"one failure is not averaged away": "One frozen: failed calls | ≤ 0 | 1 | **not met**",
		"rounding hides no miss":           "≥ 99 | 98.99 | **not met**",
		"a loss is listed":                 "Cycles/s | 600 | rueidislock (1 master): 2,000 |",
	} {
		if !strings.Contains(text, row) {
			t.Errorf("%s: no %q in\n%s", why, row, &out)
		}
	}
	for _, unmeasured := range []string{"lost in two minutes", "Two dead"} {
		if strings.Contains(text, unmeasured) {
			t.Errorf("%q has a verdict without its measurement", unmeasured)
		}
	}
}

func TestRefreshReplacesOnlyTheResults(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "benchmarks.md")
	if err := os.WriteFile(path, []byte("Before.\n<!-- results: begin -->\nstale\n<!-- results: end -->\nAfter.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var run result.Run
	add(&run, scenario.Callers(1), peer.Redfence, result.Cycles, 4321)
	for range 2 {
		if err := report.RefreshDocs(dir, &run); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	text := string(data)
	if err != nil || !strings.HasPrefix(text, "Before.\n") || !strings.HasSuffix(text, "\nAfter.\n") ||
		strings.Contains(text, "stale") || strings.Count(text, "### Peers") != 1 {
		t.Errorf("%v\n%s", err, text)
	}
	if _, err := os.Stat(filepath.Join(dir, "images", "bench-throughput.png")); err != nil {
		t.Error(err)
	}
}

func TestManualHasItsPlaceForResults(t *testing.T) {
	if err := report.CheckDocs("../../../docs"); err != nil {
		t.Error(err)
	}
}
