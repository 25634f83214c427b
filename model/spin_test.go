package model

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A search is one model with its bounds and switches.
type search struct {
	model   string
	defines string // preprocessor definitions, separated by spaces
}

func (s search) String() string { return strings.TrimSpace(s.model + " " + s.defines) }

// run builds the verifier in a directory of its own. It returns the verifier's
// output, and the witnesses that the model has under these switches.
func (s search) run(t *testing.T, verifierArgs ...string) (out string, witnesses []string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	command := func(name string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s (the models need spin and gcc): %v\n%s", cmd, err, out)
		}
		return string(out)
	}

	var args []string
	for define := range strings.FieldsSeq(s.defines) {
		args = append(args, "-D"+define)
	}
	command("spin", append(args, "-a", s.model+".pml")...)
	moves, err := os.ReadFile(filepath.Join(dir, "pan.m"))
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range witnessCall.FindAllSubmatch(moves, -1) {
		witnesses = append(witnesses, string(call[1]))
	}
	optimise := "-Og"
	if strings.Contains(s.defines, "ONLY=") {
		optimise = "-O0" // a control stops early, so most of its time goes to the compiler
	}
	command("gcc", optimise, "-pipe", "-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DMEMLIM=2048", "-o", "pan", "pan.c")
	// -E: every process loops for ever, so there are no end states to judge.
	return command("./pan", append([]string{"-E", "-n", "-m100000", "-w21"}, verifierArgs...)...), witnesses
}

var (
	violationLine = regexp.MustCompile(`assertion violated (\w+) `)
	statesLine    = regexp.MustCompile(`(\d+) states, stored`)
	limitLine     = regexp.MustCompile(`too small|out of memory|MEMLIM bound|Search not completed`)
	witnessCall   = regexp.MustCompile(`puts\("reached: " *"([^"]*)"\)`)

	errIncomplete = errors.New("the search was not exhaustive")
	errVacuous    = errors.New("a witness was never reached")
)

// violated returns the property that a counterexample breaks, or "".
func violated(out string) string {
	if m := violationLine.FindStringSubmatch(out); m != nil {
		return m[1]
	}
	return ""
}

// prove returns the number of states if the search visits them all, finds no
// error and reaches every witness in the model.
func (s search) prove(t *testing.T, verifierArgs ...string) (states int, err error) {
	t.Helper()
	out, witnesses := s.run(t, verifierArgs...)
	if g := violated(out); g != "" {
		return 0, fmt.Errorf("%s is violated\n%s", g, out)
	}
	stored := statesLine.FindStringSubmatch(out)
	if stored == nil || limitLine.MatchString(out) ||
		!strings.Contains(out, "Full statespace search") || !strings.Contains(out, "errors: 0\n") {
		return 0, fmt.Errorf("%w\n%s", errIncomplete, out)
	}
	if len(witnesses) == 0 {
		return 0, errVacuous
	}
	for _, w := range witnesses {
		if !strings.Contains(out, "reached: "+w+"\n") {
			return 0, fmt.Errorf("%w: %s", errVacuous, w)
		}
	}
	return strconv.Atoi(stored[1])
}
