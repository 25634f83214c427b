package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// simulator stands in place of a test's name.
const simulator = "the simulator"

var seeds = flag.String("seeds", "1-600", "with -sim, the seeds in which a mutant has to be caught")

// simulatedFolders hold the code that the simulator runs.
var simulatedFolders = []string{"internal/protocol/", "internal/wire/", "internal/transport/outbox/", "quorum/", "clock/"}

// simulatorMutants returns each mutant of the protocol once.
func simulatorMutants() (list []mutant) {
	outside := func(e edit) bool {
		return !slices.ContainsFunc(simulatedFolders, func(folder string) bool { return strings.HasPrefix(e.file, folder) })
	}
	for _, m := range mutants {
		if !slices.ContainsFunc(m.edits, outside) && !slices.ContainsFunc(list, func(other mutant) bool { return slices.Equal(m.edits, other.edits) }) {
			m.test = simulator
			list = append(list, m)
		}
	}
	return list
}

var violation = regexp.MustCompile(`(?m)^(seed \d+) .*\nviolation at \S+ (.*)`)

// simulate returns the first violation.
func (m mutant) simulate(overlay string) (string, error) {
	if reason := excuse(m.rule); reason != "" {
		return "not tried: " + reason, nil
	}
	out, err := exec.Command("go", "run", "-overlay", overlay, "./internal/sim/simulate", "-seeds", *seeds, "-no-crowds", "-failures", "1").CombinedOutput()
	if found := violation.FindSubmatch(out); found != nil {
		if bytes.HasPrefix(found[2], []byte("panic")) {
			return "", fmt.Errorf("the mutant itself is broken: %s: %s", found[1], found[2])
		}
		return fmt.Sprintf("%s: %s", found[1], found[2]), nil
	}
	if err == nil || strings.Contains(string(out), "violations=0") {
		return "", errors.New("no violation in seeds " + *seeds)
	}
	return "", fmt.Errorf("the simulator did not run: %s", out)
}
