package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
)

// Print writes the report for a terminal, where the end is what one sees.
func Print(w io.Writer, run *result.Run) {
	writeMethod(w, run)
	writeScenarios(w, run)
	writeLosses(w, run)
	writeErrors(w, run)
	writeTargets(w, run)
}

// Outcome sums up a trial in a few words.
func Outcome(s scenario.Scenario, t result.Trial) string {
	if t.Error != "" {
		return fmt.Sprintf("broke off: %q", t.Error)
	}
	v, measured := t.Figures[s.Columns[0]]
	return s.Columns[0].Title() + ": " + cell(v, measured)
}

// page returns the report, but for the scenarios' own tables, for a document whose charts are in the folder images.
func page(run *result.Run, images string) *strings.Builder {
	var w strings.Builder
	writeMethod(&w, run)
	for _, c := range charts(run) {
		fmt.Fprintf(&w, "![%s](%s%s)\n\n", c.about, images, c.file)
	}
	writeErrors(&w, run)
	writeTargets(&w, run)
	writeLosses(&w, run)
	writePeers(&w, run)
	return &w
}

func writeMethod(w io.Writer, run *result.Run) {
	fmt.Fprintf(w, "- Command: `%s`, which took %v on %s.\n- Machine: %s.\n- Software: %s.\n",
		run.Command, time.Duration(run.Seconds)*time.Second, run.Started.Format(time.DateOnly), run.Machine, run.Software)
	if run.Borrowed > 0 {
		fmt.Fprintf(w, "- Servers: your own, %d in all. The targets assume five, and the servers' counts include their other clients.\n", run.Borrowed)
	}
	fmt.Fprintln(w)
}

func writePeers(w io.Writer, run *result.Run) {
	rows := [][]string{{"Peer", "Servers", "Settings"}}
	for _, p := range peer.All() {
		servers := string(p.Servers)
		if run.Borrowed > 0 {
			servers = "yours"
		}
		if slices.ContainsFunc(run.Trials, func(t result.Trial) bool { return t.Peer == p.Name }) {
			rows = append(rows, []string{label(p.Name), servers, p.About})
		}
	}
	fmt.Fprint(w, "### Peers\n\n")
	writeTable(w, rows, len(rows[0]))
}

func writeScenarios(w io.Writer, run *result.Run) {
	for _, s := range scenario.All() {
		heading := []string{"Peer"}
		for _, m := range s.Columns {
			heading = append(heading, m.Title())
		}
		versus := slices.Contains(s.Peers, peer.Ceiling)
		if versus {
			heading = slices.Insert(heading, 2, "× "+peer.RedsyncTuned)
		}
		rows := [][]string{append(heading, "Rounds")}
		for _, p := range s.Peers {
			rounds := run.Rounds(s.Name, p)
			if rounds == 0 {
				continue
			}
			row := []string{label(p)}
			for _, m := range s.Columns {
				row = append(row, cell(run.Figure(series(s.Name, p, m))))
			}
			if versus {
				row = slices.Insert(row, 2, spread(run.Ratios(series(s.Name, p, result.Cycles), series(s.Name, peer.RedsyncTuned, result.Cycles))))
			}
			rows = append(rows, append(row, fmt.Sprint(rounds)))
		}
		if len(rows) > 1 {
			fmt.Fprintf(w, "### %s\n\n%s\n\n", s.Title, strings.TrimSpace("Scenario `"+s.Name+"`. "+s.About))
			writeTable(w, rows, 1)
		}
	}
}

// spread shows the median of the rounds, and their range if they differ.
func spread(values []float64) string {
	if len(values) == 0 {
		return cell(0, false)
	}
	median, least, most := Number(result.Median(values)), slices.Min(values), slices.Max(values)
	if least == most {
		return median
	}
	return fmt.Sprintf("%s (%s to %s)", median, Number(least), Number(most))
}

// lead is the factor by which a peer must be better to count as ahead.
const lead = 1.05

func writeLosses(w io.Writer, run *result.Run) {
	rows := [][]string{{"Scenario", "Figure", peer.Redfence, "Ahead of it"}}
	for _, s := range scenario.All() {
		for _, m := range s.Compared {
			own, ok := run.Figure(ours(s.Name, m))
			if !ok {
				continue
			}
			var ahead []string
			for _, p := range s.Peers {
				theirs, ok := run.Figure(series(s.Name, p, m))
				better := theirs*lead < own
				if m.HigherIsBetter() {
					better = theirs > own*lead
				}
				if ok && better && p != peer.Ceiling && p != peer.RedfenceFsync {
					ahead = append(ahead, label(p)+": "+Number(theirs))
				}
			}
			if len(ahead) > 0 {
				rows = append(rows, []string{s.Title, m.Title(), Number(own), strings.Join(ahead, "; ")})
			}
		}
	}
	if len(rows) > 1 {
		fmt.Fprintf(w, "### Where Redfence loses\n\nEvery other lock that is more than %.0f%% better in one of a scenario's main figures.\n\n", (lead-1)*100)
		writeTable(w, rows, len(rows[0]))
	}
}

func writeErrors(w io.Writer, run *result.Run) {
	broken := run.Broken()
	if len(broken) == 0 {
		return
	}
	fmt.Fprint(w, "### Trials that broke off\n\n")
	for _, t := range broken {
		fmt.Fprintf(w, "    %s, %s, round %d: %q\n", t.Scenario, t.Peer, t.Round, t.Error)
	}
	fmt.Fprintln(w)
}

// label marks, wherever they appear, the peers that do less than a quorum lock.
func label(name string) string {
	switch name {
	case peer.Redislock, peer.Rueidislock:
		return name + " (1 master)"
	case peer.Ceiling:
		return name + " (no lock)"
	default:
		return name
	}
}

func series(scenario, peer string, m result.Metric) result.Series {
	return result.Series{Scenario: scenario, Peer: peer, Metric: m}
}
