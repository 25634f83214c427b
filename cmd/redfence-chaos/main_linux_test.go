package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const asCommand = "REDFENCE_CHAOS_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// children returns the /proc folders of a process's children.
func children(t *testing.T, pid string) []string {
	t.Helper()
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); bytes.Contains(status, []byte("\nPPid:\t"+pid+"\n")) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func TestInterruptWhileAClientIsStoppedLeavesOnlyTheHistory(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	out, temp := t.TempDir(), t.TempDir()
	cmd := exec.Command(self, strings.Fields("--seed 1 --duration 10m --max-ttl 2s --masters 3 --clients 2 --workload counter --faults pause-client,pause-master --out")...)
	cmd.Args, cmd.Env = append(cmd.Args, out), append(os.Environ(), asCommand+"=1", "TMPDIR="+temp)
	progress, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var started []string
	var log strings.Builder
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		log.WriteString(lines.Text() + "\n")
		if started == nil && strings.Contains(lines.Text(), "grants  pause-client") {
			started = children(t, strconv.Itoa(cmd.Process.Pid))
			if err := cmd.Process.Signal(os.Interrupt); err != nil {
				t.Error(err)
			}
		}
	}
	_ = cmd.Wait() // the exit code tells more
	if cmd.ProcessState.ExitCode() != 2 || len(started) != 6 {
		t.Fatalf("%v, with %d children\n%s", cmd.ProcessState, len(started), &log)
	}
	for _, child := range started {
		if _, err := os.Stat(child); err == nil {
			t.Errorf("%s is still there", child)
		}
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("temporary files are left: %v %v", left, err)
	}
	if _, err := os.Stat(filepath.Join(out, "report.html")); err != nil {
		t.Error(err)
	}
}
