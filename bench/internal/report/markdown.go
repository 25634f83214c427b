package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
)

// Tables writes a table for each scenario that ran.
func Tables(w io.Writer, run *result.Run) {
	for _, s := range scenario.All() {
		writeScenario(w, run, s)
	}
}

func writeScenario(w io.Writer, run *result.Run, s scenario.Scenario) {
	heading := []string{"Peer"}
	for _, m := range s.Columns {
		heading = append(heading, m.Title())
	}
	versus := slices.Contains(s.Peers, peer.Ceiling)
	if versus {
		heading = slices.Insert(heading, 2, "× "+peer.RedsyncTuned)
	}
	rows := [][]string{heading}
	for _, p := range s.Peers {
		if !slices.ContainsFunc(run.Trials, func(t result.Trial) bool { return t.Scenario == s.Name && t.Peer == p }) {
			continue
		}
		row := []string{p}
		for _, m := range s.Columns {
			row = append(row, cell(run.Figure(series(s.Name, p, m))))
		}
		if versus {
			row = slices.Insert(row, 2, cell(run.Ratio(series(s.Name, p, result.Cycles), series(s.Name, peer.RedsyncTuned, result.Cycles))))
		}
		rows = append(rows, row)
	}
	if len(rows) > 1 {
		fmt.Fprintf(w, "### %s\n\n", s.Title)
		writeTable(w, rows, 1)
	}
}

func series(scenario, peer string, m result.Metric) result.Series {
	return result.Series{Scenario: scenario, Peer: peer, Metric: m}
}
