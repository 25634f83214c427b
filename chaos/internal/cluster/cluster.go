// Package cluster starts the servers of a run on one of the backends.
package cluster

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/container"
)

// The backends.
const (
	Process = "process"
	Docker  = "docker"
)

// With "no", Redis hands each write to the kernel before it answers, so kill -9
// loses nothing. With "everysec" it may put that off while the disk is busy,
// and a restart "with its data" would lose state unknown to the checkers.
var durable = []string{"--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0"}

// Config describes a cluster.
type Config struct {
	Backend   string
	Masters   int
	Image     container.Image
	FakeClock bool // masters get clocks that can step
}

// A Master is a server that faults can be aimed at. On the process backend it
// is also a [Stepper], and on the docker backend a [Disconnecter].
type Master interface {
	testbed.Server
	// Snapshot copies the stored data; restore kills the server and puts it back.
	Snapshot() (restore func() error, err error)
}

// A Cluster is the masters, and one more server for the data that the lock
// protects. No fault touches that one.
type Cluster struct {
	Masters []Master
	Store   string
	About   string // what the servers run

	servers testbed.Group
	engine  *container.Engine
}

// Unsupported returns why a backend cannot inject a kind of fault, or nil.
func Unsupported(backend string, kind history.FaultKind) error {
	switch {
	case kind == history.Disconnect && backend != Docker:
		return errors.New("it needs --backend docker")
	case (kind == history.ClockStep || kind == history.Failover) && backend != Process:
		return errors.New("it needs --backend process")
	case kind == history.ClockStep:
		_, err := findFaketime()
		return err
	}
	return nil
}

// Start returns once every server answers. If it fails, nothing is left.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	c := new(Cluster)
	var create func(i int) (testbed.Server, error)
	var err error
	if config.Backend == Docker {
		if c.engine, err = container.Open(ctx, config.Image); err != nil {
			return nil, err
		}
		c.About = "containers of " + c.engine.Image()
		create = func(int) (testbed.Server, error) { return c.engine.NewContainer(durable...) }
	} else {
		c.About = "redis-server processes"
		create = func(i int) (testbed.Server, error) { return newProcess(config.FakeClock && i < config.Masters) }
	}
	if c.servers, err = testbed.StartGroup(config.Masters+1, create); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	for _, s := range c.servers[:config.Masters] {
		c.Masters = append(c.Masters, s.(Master))
	}
	c.Store = c.servers[config.Masters].Addr()
	return c, nil
}

// Addrs returns each master's host:port.
func (c *Cluster) Addrs() []string { return c.servers[:len(c.Masters)].Addrs() }

// Close ends every server and removes what it used.
func (c *Cluster) Close() error {
	err := Each(c.servers, testbed.Server.Close)
	if c.engine != nil {
		err = errors.Join(err, c.engine.Close())
	}
	return err
}

// Each runs do for all items at once, so that a fault hits its victims together.
func Each[T any](items []T, do func(T) error) error {
	var all errgroup.Group
	for _, item := range items {
		all.Go(func() error { return do(item) })
	}
	return all.Wait()
}

// A Stepper can set its wall clock to the real time plus an offset.
type Stepper interface {
	StepClock(offset time.Duration) error
}

// A Disconnecter can leave its network.
type Disconnecter interface {
	Disconnect() error
	Connect() error
}
