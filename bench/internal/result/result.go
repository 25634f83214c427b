// Package result holds what a run measured, as it is stored in results.json.
package result

import (
	"slices"
	"time"
)

// A Run is one use of the benchmark.
type Run struct {
	Command  string    `json:"command"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Machine  string    `json:"machine"`
	Software string    `json:"software"`
	Borrowed int       `json:"borrowed_masters,omitempty"` // how many of the user's own masters it ran on
	Trials   []Trial   `json:"trials"`
}

// A Trial is one peer in one round of one scenario.
type Trial struct {
	Scenario string  `json:"scenario"`
	Peer     string  `json:"peer"`
	Round    int     `json:"round"`
	Figures  Figures `json:"figures,omitempty"`
	Error    string  `json:"error,omitempty"` // why the trial could not be completed
}

// Figures are what a trial measured. What it did not measure is absent.
type Figures map[Metric]float64

// A Series is one metric of one peer in one scenario.
type Series struct {
	Scenario, Peer string
	Metric         Metric
}

// Broken returns the trials that could not be completed.
func (r *Run) Broken() []Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t Trial) bool { return t.Error == "" })
}

// Rounds counts a peer's completed trials in a scenario.
func (r *Run) Rounds(scenario, peer string) (n int) {
	for _, t := range r.Trials {
		if t.Scenario == scenario && t.Peer == peer && t.Error == "" {
			n++
		}
	}
	return n
}

// Values returns the figure of each round that has one.
func (r *Run) Values(s Series) map[int]float64 {
	values := map[int]float64{}
	for _, t := range r.Trials {
		if v, ok := t.Figures[s.Metric]; ok && t.Scenario == s.Scenario && t.Peer == s.Peer {
			values[t.Round] = v
		}
	}
	return values
}

// Figure returns one figure for all rounds: the median, or for a metric that
// counts bad events their sum, or for a worst case the worst.
func (r *Run) Figure(s Series) (float64, bool) {
	var values []float64
	var sum float64
	for _, v := range r.Values(s) {
		values, sum = append(values, v), sum+v
	}
	if len(values) == 0 {
		return 0, false
	}
	switch s.Metric {
	case Failed, TwoHolders, Lost:
		return sum, true
	case AcquireWorst, CycleWorst, Gap, FirstLock, LastLock:
		return slices.Max(values), true
	default:
		return Median(values), true
	}
}

// Ratios divides a by b within each round. Trials of one round ran close
// together, so a machine that slows down affects both alike.
func (r *Run) Ratios(a, b Series) (ratios []float64) {
	divisors := r.Values(b)
	for round, v := range r.Values(a) {
		if divisors[round] > 0 {
			ratios = append(ratios, v/divisors[round])
		}
	}
	return ratios
}

// Ratio returns the median of [Run.Ratios].
func (r *Run) Ratio(a, b Series) (float64, bool) {
	ratios := r.Ratios(a, b)
	if len(ratios) == 0 {
		return 0, false
	}
	return Median(ratios), true
}

// Median returns the median of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
