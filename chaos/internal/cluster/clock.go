package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

func findFaketime() (string, error) {
	for _, dir := range []string{"/usr/lib/*", "/usr/lib*", "/usr/local/lib"} {
		if found, _ := filepath.Glob(dir + "/faketime/libfaketimeMT.so.1"); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", errors.New("libfaketime is not installed")
}

var missingSymbol = regexp.MustCompile(`Cannot find symbol: (\S+)`)

// preload returns the environment that loads the library without a deadlock:
// looking for a missing symbol calls jemalloc, which asks for the time.
func preload(library string) []string {
	probe := exec.Command("true")
	probe.Env = []string{"LD_PRELOAD=" + library, "FAKETIME_DEBUG_DLSYM=1", "FAKETIME_DISABLE_SHM=1"}
	said, _ := probe.CombinedOutput() // a failure names no symbol
	var missing []string
	for _, match := range missingSymbol.FindAllStringSubmatch(string(said), -1) {
		missing = append(missing, match[1])
	}
	if missing == nil {
		// An older libfaketime cannot skip symbols. libc's malloc can stand in for
		// jemalloc's under Redis 7, but crashes Redis 8 and Valkey.
		return []string{"LD_PRELOAD=" + library + " libc.so.6"}
	}
	return []string{"LD_PRELOAD=" + library, "FAKETIME_IGNORE_SYMBOLS=" + strings.Join(missing, ",")}
}

// Start unlinks the shared memory that an older libfaketime makes in any case,
// and that a killed server would leave behind.
func (p *process) Start() error {
	err := p.Process.Start()
	if err == nil && p.faked {
		for _, name := range []string{"faketime_shm_", "sem.faketime_sem_"} {
			_ = os.Remove(fmt.Sprint("/dev/shm/", name, p.PID()))
		}
	}
	return err
}

func (p *process) offsetFile() string { return filepath.Join(p.dir, "clock") }

// fakeClock returns the environment in which a server reads its offset from a file.
func (p *process) fakeClock() ([]string, error) {
	library, err := findFaketime()
	if err != nil {
		return nil, err
	}
	return append(preload(library),
		"FAKETIME_TIMESTAMP_FILE="+p.offsetFile(),
		"FAKETIME_NO_CACHE=1",
		"FAKETIME_DONT_FAKE_MONOTONIC=1",
		"FAKETIME_DISABLE_SHM=1",
	), p.writeOffset(0)
}

func (p *process) writeOffset(offset time.Duration) error {
	next := p.offsetFile() + ".next" // the server must never read half a file
	if err := os.WriteFile(next, fmt.Appendf(nil, "%+.3f\n", offset.Seconds()), 0o600); err != nil {
		return err
	}
	return os.Rename(next, p.offsetFile())
}

// StepClock implements [Stepper]. It fails unless the server shows the step.
func (p *process) StepClock(offset time.Duration) error {
	if err := p.writeOffset(offset); err != nil {
		return err
	}
	client := Dial(p.Addr())
	defer func() { _ = client.Close() }()
	before := time.Now()
	shown, err := client.Time(context.Background()).Result()
	if err != nil {
		return err
	}
	const slack = 50 * time.Millisecond
	if actual := shown.Add(-offset); actual.Before(before.Add(-slack)) || actual.After(time.Now().Add(slack)) {
		return fmt.Errorf("the clock of %s is off by %v, not by %v", p.Addr(), shown.Sub(before), offset)
	}
	return nil
}
