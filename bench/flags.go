package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/rig"
	"github.com/redfence/redfence/bench/internal/scenario"
	"github.com/redfence/redfence/internal/transport/masterlist"
)

type options struct {
	scenario.Settings
	scenarios, peers []string
	out, docs, from  string
	cpuProfile       string
	command          string // repeats the run, without the masters' addresses
}

func parse(args []string, stderr io.Writer) (options, error) {
	var o options
	var scenarios, peers, masters, mastersFile string
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&scenarios, "scenarios", "", "a `list` of scenarios; callers stands for every callers-…, and so on (default: all but peers-100k, catchup-foreign and few)")
	flags.StringVar(&peers, "peers", "", "a `list` of peers (default: all)")
	flags.DurationVar(&o.Duration, "duration", time.Second, "the length of one measurement; some scenarios take several")
	flags.IntVar(&o.Rounds, "rounds", 3, "how often to repeat each measurement")
	flags.DurationVar(&o.Hold, "hold", 2*time.Minute, "how long to keep the renewing leases")
	flags.StringVar(&masters, "masters", "", "a `list` of your own masters, for the scenarios without faults")
	flags.StringVar(&mastersFile, "masters-file", "", "a `file` with that list, which keeps passwords off the command line")
	flags.StringVar(&o.out, "out", "../out/bench", "the `folder` for results.json, results.md and the charts")
	flags.StringVar(&o.docs, "docs", "", "also refresh benchmarks.md and images/ in this `folder`")
	flags.StringVar(&o.from, "from", "", "measure nothing, and report on this results.json `file`")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile, tagged by peer and scenario, to this `file`")
	flags.Usage = func() {
		fmt.Fprintf(stderr, "Usage: make bench ARGS='[flags]'\n\nPaths count from the folder bench.\n\n")
		flags.PrintDefaults()
		fmt.Fprintf(stderr, "\nScenarios: %s\n\nPeers: %s\n", strings.Join(scenarioNames(), ", "), strings.Join(peerNames(), ", "))
	}
	if err := flags.Parse(args); err != nil {
		return o, errors.Join(errUsage, err)
	}
	o.scenarios, o.peers = split(strings.ToLower(scenarios)), split(strings.ToLower(peers))
	o.command = command(flags)
	switch {
	case flags.NArg() > 0:
		return o, errors.New("only flags are allowed; write a list with commas, or in quotes")
	case o.Duration <= 0 || o.Hold <= 0 || o.Rounds < 1:
		return o, errors.New("-duration, -hold and -rounds must be above zero")
	case o.Rounds > maxRounds:
		return o, fmt.Errorf("-rounds may be at most %d", maxRounds)
	}
	var err error
	o.Masters, err = ownMasters(masters, mastersFile)
	return o, err
}

func ownMasters(list, file string) ([]string, error) {
	switch {
	case list != "" && file != "":
		return nil, errors.New("give -masters or -masters-file, not both")
	case list != "":
		return masterlist.Parse(list)
	case file != "":
		return masterlist.ReadFile(file)
	}
	return nil, nil
}

const maxRounds = 1000

// errUsage marks an error that the flag package has printed.
var errUsage = errors.New("usage")

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// command leaves out paths, which say nothing of the figures, and addresses,
// which can hold passwords.
func command(flags *flag.FlagSet) string {
	var args []string
	flags.Visit(func(f *flag.Flag) {
		switch f.Name {
		case "out", "docs":
		case "masters", "masters-file", "cpuprofile":
			args = append(args, "-"+f.Name+" …")
		default:
			args = append(args, "-"+f.Name+" "+strings.Join(split(f.Value.String()), ","))
		}
	})
	if len(args) == 0 {
		return "make bench"
	}
	return "make bench ARGS='" + strings.Join(args, " ") + "'"
}

// plan returns the trials that the options ask for. What cannot run is an
// error if it was named, and is otherwise left out with a note.
func (o options) plan(notes io.Writer) ([]scenario.Step, error) {
	scenarios, err := o.chooseScenarios()
	if err != nil {
		return nil, err
	}
	peers, err := o.choosePeers(notes)
	if err != nil {
		return nil, err
	}
	steps := scenario.Plan(scenarios, peers, o.Rounds)
	if len(steps) == 0 {
		return nil, errors.New("none of these peers takes part in these scenarios")
	}
	return steps, nil
}

func (o options) chooseScenarios() (chosen []scenario.Scenario, _ error) {
	matches := func(word, name string) bool { return name == word || strings.HasPrefix(name, word+"-") }
	for _, word := range o.scenarios {
		if !slices.ContainsFunc(scenarioNames(), func(name string) bool { return matches(word, name) }) {
			return nil, fmt.Errorf("no scenario is called %q; there are %s", word, strings.Join(scenarioNames(), ", "))
		}
	}
	borrowed := len(o.Masters) > 0
	for _, s := range scenario.All() {
		named := slices.ContainsFunc(o.scenarios, func(word string) bool { return matches(word, s.Name) })
		byDefault := !s.Extra && (!borrowed || s.Harmless && !s.Heavy)
		if named && borrowed && !s.Harmless {
			return nil, fmt.Errorf("the scenario %s needs servers of its own, so it cannot run with -masters", s.Name)
		}
		if named || len(o.scenarios) == 0 && byDefault {
			chosen = append(chosen, s)
		}
	}
	return chosen, nil
}

func (o options) choosePeers(notes io.Writer) (chosen []peer.Peer, _ error) {
	for _, word := range o.peers {
		if !slices.Contains(peerNames(), word) {
			return nil, fmt.Errorf("no peer is called %q; there are %s", word, strings.Join(peerNames(), ", "))
		}
	}
	for _, p := range peer.All() {
		named := slices.Contains(o.peers, p.Name)
		if !named && len(o.peers) > 0 {
			continue
		}
		switch obstacle := o.obstacle(p); {
		case obstacle == "":
			chosen = append(chosen, p)
		case named:
			return nil, fmt.Errorf("the peer %s %s", p.Name, obstacle)
		default:
			fmt.Fprintf(notes, "Leaving out %s, which %s.\n", p.Name, obstacle)
		}
	}
	return chosen, nil
}

func (o options) obstacle(p peer.Peer) string {
	if len(o.Masters) > 0 && !p.Servers.Borrowable() {
		return "needs servers of its own, and cannot run with -masters"
	}
	if _, err := exec.LookPath("etcd"); p.Servers == rig.Etcd && err != nil {
		return "needs etcd on PATH (Debian's package is etcd-server)"
	}
	return ""
}

func scenarioNames() (names []string) {
	for _, s := range scenario.All() {
		names = append(names, s.Name)
	}
	return names
}

func peerNames() (names []string) {
	for _, p := range peer.All() {
		names = append(names, p.Name)
	}
	return names
}
