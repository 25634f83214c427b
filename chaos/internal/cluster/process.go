package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testbed"
)

// A process is a redis-server with a folder for its snapshots and its clock.
type process struct {
	*testbed.Process
	dir string
}

func newProcess(fakeClock bool) (*process, error) {
	dir, err := os.MkdirTemp("", "redfence-chaos-")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir}
	config := testbed.Config{Args: durable}
	if fakeClock {
		config.Env, err = p.fakeClock()
	}
	if err == nil {
		p.Process, err = testbed.NewProcess(config)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return p, nil
}

func (p *process) Snapshot() (restore func() error, err error) {
	snapshot, err := os.MkdirTemp(p.dir, "snapshot")
	if err != nil {
		return nil, err
	}
	// The copy may end in the middle of a write, which Redis drops when it loads.
	if err := os.CopyFS(snapshot, os.DirFS(p.Dir())); err != nil {
		return nil, err
	}
	return func() error {
		if err := p.Wipe(); err != nil {
			return err
		}
		return os.CopyFS(p.Dir(), os.DirFS(snapshot))
	}, nil
}

func (p *process) Close() error { return errors.Join(p.Process.Close(), os.RemoveAll(p.dir)) }

func findFaketime() (string, error) {
	for _, dir := range []string{"/usr/lib/*", "/usr/lib*", "/usr/local/lib"} {
		if found, _ := filepath.Glob(dir + "/faketime/libfaketimeMT.so.1"); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", errors.New("libfaketime is not installed")
}

func (p *process) offsetFile() string { return filepath.Join(p.dir, "clock") }

// fakeClock returns the environment in which a server reads its offset from a file.
func (p *process) fakeClock() ([]string, error) {
	library, err := findFaketime()
	if err != nil {
		return nil, err
	}
	return []string{
		"LD_PRELOAD=" + library + " libc.so.6", // without libc after it, jemalloc hangs at start
		"FAKETIME_TIMESTAMP_FILE=" + p.offsetFile(),
		"FAKETIME_NO_CACHE=1",
		"FAKETIME_DONT_FAKE_MONOTONIC=1",
	}, p.writeOffset(0)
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

// Dial returns a patient client that bypasses the proxies and runs nothing twice.
func Dial(addr string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ReadTimeout: time.Minute, Protocol: 2, DisableIdentity: true})
}
