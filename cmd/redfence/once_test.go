//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

// The winner holds for an hour and is ended by a signal, so no round rests on
// how fast ten processes start.
func TestTenRunnersRunTheJobOnce(t *testing.T) {
	t.Parallel()
	const rounds, runners = 50, 10
	masters, err := testbed.StartProcesses(5, testbed.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = masters.Close() })
	env := append(baseEnv(), "REDFENCE_MASTERS="+strings.Join(masters.Addrs(), ","))
	dir := t.TempDir()

	for round := 0; round < rounds && !t.Failed(); round++ {
		name := fmt.Sprint("job", round)
		var cmds []*exec.Cmd
		statuses := make(chan int, runners)
		for range runners {
			cmd := exec.Command(binary, "run", "-n", "-E", "42", "--ttl", "1m", "--hold-at-least", "1h", name,
				"--", "sh", "-c", `trap "" TERM; echo ran >>$REDFENCE_LOCK`)
			cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, env, testbed.ChildAttr()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			cmds = append(cmds, cmd)
			go func() { statuses <- exitStatus(cmd, cmd.Wait) }()
		}
		for range runners - 1 {
			if status := <-statuses; status != 42 {
				t.Errorf("round %d: a loser exited with %d", round, status)
			}
		}
		runs := func() int {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			return strings.Count(string(text), "ran")
		}
		eventually(func() bool { return runs() > 0 })
		for _, cmd := range cmds {
			_ = cmd.Process.Signal(syscall.SIGTERM) // only the winner is left
		}
		if status := <-statuses; status != 0 || runs() != 1 {
			t.Errorf("round %d: the job ran %d times, and the last runner exited with %d", round, runs(), status)
		}
	}
}
