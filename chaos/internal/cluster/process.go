package cluster

import (
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

// A process is a redis-server with a folder for its snapshots and its clock.
type process struct {
	*testbed.Process
	dir   string
	faked bool // its clock
}

func newProcess(fakeClock bool) (*process, error) {
	dir, err := os.MkdirTemp("", "redfence-chaos-")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir, faked: fakeClock}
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

// Dial returns a patient client that bypasses the proxies and runs nothing twice.
func Dial(addr string) *redis.Client { return redis.NewClient(direct(addr)) }

func direct(addr string) *redis.Options {
	return &redis.Options{Addr: addr, MaxRetries: -1, ReadTimeout: time.Minute, Protocol: 2, DisableIdentity: true}
}
