package chaos_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/testbed/container"
)

func (r result) expectFaults(t *testing.T, kinds ...history.FaultKind) {
	t.Helper()
	faults := r.history(t).Faults
	for _, kind := range kinds {
		if !slices.ContainsFunc(faults, func(f history.Fault) bool { return f.Kind == kind }) {
			t.Errorf("the run had no %s", kind)
		}
	}
}

// light leaves out the busy workload, which takes a core for itself.
const light = "--workload counter,transfer,election,semaphore,read-write"

func TestRedfenceHoldsWhileMastersLoseState(t *testing.T) {
	r := run(t, 15, "--seed 7 --clients 3 "+light)
	r.expect(t, 0, "held token order", "held one holder", "held semaphore", "held fenced register", "held no lost update", "held progress",
		"held rolling restart")
	r.expectFaults(t, history.RestartEmpty, history.RestartOld, history.Flush, history.MajorityDown,
		history.Partition, history.Latency, history.LostReplies, history.PauseClient, history.KillClient, history.Drift,
		history.RollingRestart, history.Failover, history.FullMaster, history.RotatedPassword, history.ForgottenFlows)
	if !slices.ContainsFunc(r.history(t).Accesses, func(a history.Access) bool { return a.Shared && a.Outcome == history.OK }) {
		t.Error("no shared read was made")
	}
	if !slices.ContainsFunc(r.history(t).Faults, func(f history.Fault) bool { return len(f.Remember) > 0 }) {
		t.Error("no loss of state says which masters still knew of a grant")
	}

	again := command(t.Context(), nil, "check", filepath.Join(r.out, "history.json"))
	if again.code != 0 || !strings.HasPrefix(r.stdout, again.stdout) {
		t.Errorf("the saved history gives\n%s%s\nand the run gave\n%s", again.stdout, again.stderr, r.stdout)
	}
}

func TestRedfenceKeepsOrderWhileClocksBreak(t *testing.T) {
	if err := cluster.Unsupported(cluster.Process, history.ClockStep); err != nil {
		t.Skipf("clock steps were left out: %v", err)
	}
	r := run(t, 7, "--seed 3 --clients 3 --faults clock-step,kill,pause-master,far-drift,partition,pause-client "+light)
	r.expect(t, 0, "0 with a repeated or lower token", "0 lost")
	r.expectFaults(t, history.ClockStep, history.Kill, history.PauseMaster, history.FarDrift)
}

func TestRedfenceHoldsInContainers(t *testing.T) {
	r := run(t, 11, "--seed 2 --backend docker --image local --masters 3 --clients 3 --faults disconnect,kill,pause-master,pause-client "+light)
	if strings.Contains(r.stderr, container.ErrNoEngine.Error()) || runtime.GOOS != "linux" {
		t.Skipf("the docker backend was left out: %s", r.stderr)
	}
	r.expect(t, 0, "containers of")
	r.expectFaults(t, history.Disconnect, history.Kill, history.PauseMaster)
}

func TestPlainRedlockIsCaught(t *testing.T) {
	r := run(t, 7, "--seed 1 --clients 3 --lock plain --faults restart-empty,flush,kill,partition,pause-client "+light)
	r.expect(t, 1, "violated token order", "valid until", "repeat: "+filepath.Base(os.Args[0])+" --seed 1")
}

func TestRedfenceHoldsWhenBusy(t *testing.T) {
	r := run(t, 2, "--seed 1 --masters 3 --clients 2 --workload busy --faults restart-empty,forgotten-flows,kill-client")
	r.expect(t, 0)
	r.expectFaults(t, history.RestartEmpty, history.ForgottenFlows, history.KillClient)
}

const rolling = "--seed 1 --masters 3 --clients 4 --workload counter --faults rolling-restart"

func TestRedfenceGrantsThroughARollingRestart(t *testing.T) {
	runAt(t, 3*time.Second, 1, rolling).expect(t, 0, "held rolling restart", "excused=0")
}

// Format 1 has no catch-up: its masters sit out, as in release 1. The long
// max TTL keeps the roll fast by comparison, where servers are slow to start.
func TestALockThatStopsInARollingRestartIsCaught(t *testing.T) {
	r := runAt(t, 3*time.Second, 1, rolling+" --lock format-1 --steady", foreignLocks...)
	r.expect(t, 1, "held one holder", "held progress", "violated rolling restart", "was free, and was not granted")
}

func TestALockThatLetsAWriterInBesideReadersIsCaught(t *testing.T) {
	r := run(t, 3, "--seed 1 --masters 1 --clients 4 --workload read-write --faults none --lock absent-readers", foreignLocks...)
	r.expect(t, 1, "held token order", "violated one holder", "] shared: token", "held fenced register", "held no lost update")
}

const pausedCounter = "--seed 1 --masters 3 --clients 3 --workload counter --faults pause-client"

func TestWithoutTheGuardAPausedHolderLosesUpdates(t *testing.T) {
	r := run(t, 5, pausedCounter+" --guard=false")
	r.expect(t, 1, "held token order", "held one holder", "violated no lost update", "two writes built on the same version")
}

func TestTheGuardRefusesAPausedHolder(t *testing.T) {
	r := run(t, 5, pausedCounter)
	r.expect(t, 0)
	if strings.Contains(r.stdout, "stale_writes=0") {
		t.Errorf("no stale write was refused:\n%s", r.stdout)
	}
}

// The semaphore shows a breach only when three hold it at once, which takes a crowd to be sure of.
func TestAForeignLockThatExcludesNobodyIsCaught(t *testing.T) {
	r := run(t, 3, "--seed 1 --masters 1 --clients 12 --faults none "+light, foreignLocks...)
	r.expect(t, 1, "--lock yes-man", "violated one holder", "violated semaphore")
}

func TestAClientThatCrashesIsNoPass(t *testing.T) {
	r := run(t, 1, "--seed 1 --masters 1 --clients 2 --lock crasher", foreignLocks...)
	r.expect(t, 2, "ended with exit status 2", "clients.log")
	if !strings.Contains(r.file("clients.log"), "the lock has a bug") {
		t.Error("the panic is not in the log")
	}
	command(t.Context(), nil, "check", filepath.Join(r.out, "history.json")).expect(t, 2, "the run broke off")
}
