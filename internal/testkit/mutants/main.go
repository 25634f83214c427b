// Command mutants takes each safety rule out of the code in turn, and checks
// that the rule's test then fails. It changes no file: the go command builds
// from an overlay. Run it from the top of the repository; arguments pick the
// rules whose names contain one of them. With -sim, the simulator has to catch
// each mutant of the protocol in place of its test.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A mutant is the code without one rule.
type mutant struct {
	rule, pkg, test string
	edits           []edit
}

// An edit replaces the first old in a file.
type edit struct{ file, old, new string }

var mutants = slices.Concat(lockMutants, restartMutants, dozeMutants, catchUpMutants, readerMutants, handOverMutants, transportMutants, guardMutants, contribMutants, commandMutants, compatMutants, chaosMutants)

// complaint matches a line in which a test, or a test's script, says what went wrong.
var complaint = regexp.MustCompile(`\w+\.(go|txtar):\d+: .+`)

func main() {
	simulated := flag.Bool("sim", false, "run the simulator in place of each rule's test")
	flag.Parse()
	list, failed := mutants, false
	if *simulated {
		list = simulatorMutants()
	}
	for _, m := range list {
		if picks := flag.Args(); len(picks) > 0 && !slices.ContainsFunc(picks, func(p string) bool { return strings.Contains(m.rule, p) }) {
			continue
		}
		how, err := m.run()
		if err != nil {
			failed, how = true, "NOT CAUGHT: "+err.Error()
		}
		fmt.Printf("without %s, %s:\n    %.160s\n", m.rule, m.test, how)
	}
	if failed {
		os.Exit(1)
	}
}

// run returns the test's complaint.
func (m mutant) run() (string, error) {
	dir, err := os.MkdirTemp("", "redfence-mutant-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	overlay, err := m.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	if m.test == simulator {
		return m.simulate(overlay)
	}
	flags, err := exec.Command("go", "env", "GOFLAGS").Output()
	if err != nil {
		return "", err
	}
	// Through GOFLAGS the overlay also reaches a program that the test builds.
	test := exec.Command("go", "test", "-C", m.pkg, "-vet=off", "-count=1", "-run", "^"+strings.ReplaceAll(m.test, "/", "$/^")+"$")
	test.Env = append(os.Environ(), fmt.Sprintf("GOFLAGS=%s '-overlay=%s'", bytes.TrimSpace(flags), overlay))
	out, err := test.CombinedOutput()
	if err == nil {
		return "", errors.New("the test passed")
	}
	_, report, found := strings.Cut(string(out), "--- FAIL: "+m.test)
	if !found {
		return "", fmt.Errorf("the test did not run: %s", out)
	}
	complaints := complaint.FindAllString(report, -1)
	if len(complaints) == 0 {
		return strings.TrimSpace(report), nil
	}
	return complaints[len(complaints)-1], nil // a test's log comes before it
}

func (m mutant) writeOverlay(dir string) (string, error) {
	root, err := os.Getwd()
	if err != nil {
		return "", err
	}
	sources, err := m.apply(root)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for file, source := range sources {
		edited := filepath.Join(dir, filepath.Base(file))
		replace[filepath.Join(root, file)] = edited
		if err := os.WriteFile(edited, []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// apply returns the edited text of each file that the mutant changes.
func (m mutant) apply(root string) (map[string]string, error) {
	sources := map[string]string{}
	for _, e := range m.edits {
		if sources[e.file] == "" {
			text, err := os.ReadFile(filepath.Join(root, e.file))
			if err != nil {
				return nil, err
			}
			sources[e.file] = string(text)
		}
		if !strings.Contains(sources[e.file], e.old) {
			return nil, fmt.Errorf("%s no longer has %q", e.file, e.old)
		}
		sources[e.file] = strings.Replace(sources[e.file], e.old, e.new, 1)
	}
	return sources, nil
}
