// Command mutants takes each safety rule out of the lock in turn, and checks
// that the rule's test then fails. It changes no file: the go command builds
// from an overlay. Run it from the top of the repository; arguments pick the
// rules whose names contain one of them.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

func main() {
	failed := false
	for _, m := range mutants {
		if picks := os.Args[1:]; len(picks) > 0 && !slices.ContainsFunc(picks, func(p string) bool { return strings.Contains(m.rule, p) }) {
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
	out, err := exec.Command("go", "test", "-vet=off", "-count=1", "-overlay", overlay, "-run", "^"+m.test+"$", m.pkg).CombinedOutput()
	if err == nil {
		return "", errors.New("the test passed")
	}
	_, complaint, found := strings.Cut(string(out), "--- FAIL: "+m.test)
	if !found {
		return "", fmt.Errorf("the test did not run: %s", out)
	}
	return strings.TrimSpace(strings.Split(complaint, "\n")[1]), nil
}

func (m mutant) writeOverlay(dir string) (string, error) {
	sources, err := m.apply(".")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, filepath.Base(file))
		if err := os.WriteFile(replace[file], []byte(source), 0o600); err != nil {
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
