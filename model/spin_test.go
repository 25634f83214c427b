package model

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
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

// run builds the verifier in a directory of its own and returns its output.
func (s search) run(t *testing.T, verifierArgs ...string) string {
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
	command("gcc", "-Og", "-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DMEMLIM=2048", "-o", "pan", "pan.c")
	// -E: every process loops for ever, so there are no end states to judge.
	return command("./pan", append([]string{"-E", "-n", "-m100000", "-w21"}, verifierArgs...)...)
}

var (
	violationLine = regexp.MustCompile(`assertion violated (G\d) `)
	statesLine    = regexp.MustCompile(`(\d+) states, stored`)
	limitLine     = regexp.MustCompile(`too small|out of memory|MEMLIM bound|Search not completed`)
	witnessCall   = regexp.MustCompile(`reached\("(.*)"\)`)

	errIncomplete = errors.New("the search was not exhaustive")
	errVacuous    = errors.New("a witness was never reached")
)

// violated returns the guarantee that a counterexample breaks, or "".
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
	source, err := os.ReadFile(s.model + ".pml")
	if err != nil {
		return 0, err
	}
	out := s.run(t, verifierArgs...)
	if g := violated(out); g != "" {
		return 0, fmt.Errorf("%s is violated\n%s", g, out)
	}
	stored := statesLine.FindStringSubmatch(out)
	if stored == nil || limitLine.MatchString(out) ||
		!strings.Contains(out, "Full statespace search") || !strings.Contains(out, "errors: 0\n") {
		return 0, fmt.Errorf("%w\n%s", errIncomplete, out)
	}
	witnesses := witnessCall.FindAllStringSubmatch(string(source), -1)
	if len(witnesses) == 0 {
		return 0, errVacuous
	}
	for _, w := range witnesses {
		if !strings.Contains(out, "reached: "+w[1]+"\n") {
			return 0, fmt.Errorf("%w: %s", errVacuous, w[1])
		}
	}
	return strconv.Atoi(stored[1])
}
