package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

// ClientCommand is the argument with which the program starts itself as a
// client. The client reads from standard input and reports on [EventsFD].
const (
	ClientCommand = "client"
	EventsFD      = 3
)

// clients owns the client processes. One goroutine at a time calls its methods,
// other than echo.
type clients struct {
	configs  []workload.Config
	clock    history.Clock
	recorder *recorder
	log      *os.File
	patience time.Duration
	crashed  func(error)

	running []atomic.Pointer[process]
	traps   int
	missed  error // of a Catch; on a lock that is stuck, every later one would wait as long
	caught  chan catch
	readers sync.WaitGroup
}

type catch struct {
	client int
	workload.Caught
}

type process struct {
	cmd    *exec.Cmd
	orders io.WriteCloser
	echoes chan struct{}
	ending atomic.Bool   // the runner has asked for its end
	killed atomic.Bool   // and does not care how
	done   chan struct{} // closed once it has exited and all it sent is recorded
}

// order is best effort: a client that has died reports that by itself.
func (p *process) order(o workload.Order) { _ = json.NewEncoder(p.orders).Encode(o) }

// Start runs a new process as the given client.
func (c *clients) Start(client int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	events, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = sink.Close() }()

	p := &process{cmd: exec.Command(self, ClientCommand), done: make(chan struct{}), echoes: make(chan struct{}, 1)}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = c.log, c.log, []*os.File{sink}
	// Idle threads that spin for work would cost more than the client itself.
	p.cmd.Env = append([]string{"GOMAXPROCS=1"}, os.Environ()...)
	p.cmd.SysProcAttr = testbed.ChildAttr()
	start := history.Start{Client: client, At: c.clock.Now()}
	if p.orders, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return errors.Join(err, events.Close())
	}
	c.recorder.edit(func(h *history.History) { h.Starts = append(h.Starts, start) })
	c.readers.Go(func() { c.follow(client, p, events) })
	defer c.running[client].Store(p) // no order may come before the config
	return json.NewEncoder(p.orders).Encode(c.configs[client])
}

// follow records a process's events until it has exited.
func (c *clients) follow(client int, p *process, events *os.File) {
	defer close(p.done)
	places := make(map[int64]int)
	for decoder := json.NewDecoder(events); ; {
		var e workload.Event
		if decoder.Decode(&e) != nil {
			break
		}
		c.recorder.record(e, places)
		if e.Echo {
			select {
			case p.echoes <- struct{}{}:
			default:
			}
		}
		if e.Caught != nil {
			select {
			case c.caught <- catch{client, *e.Caught}:
			default: // there is room for every client twice, so these are old
			}
		}
	}
	_ = events.Close()
	if err := p.cmd.Wait(); !p.killed.Load() && (err != nil || !p.ending.Load()) {
		c.crashed(fmt.Errorf("client %d ended with %v: see %s", client, p.cmd.ProcessState, c.log.Name()))
	}
}

func (c *clients) processes() []*process {
	all := make([]*process, len(c.running))
	for i := range all {
		all[i] = c.running[i].Load()
	}
	return all
}

// echo returns once every client has had a turn to run.
func (c *clients) echo(ctx context.Context) {
	all := c.processes()
	for _, p := range all {
		p.order(workload.Order{Echo: true})
	}
	for _, p := range all {
		select {
		case <-p.echoes:
		case <-p.done:
		case <-ctx.Done():
		}
	}
}

// Catch implements [fault.Clients].
func (c *clients) Catch(ctx context.Context, name string) (client int, ttl time.Duration, err error) {
	if c.missed != nil {
		return 0, 0, c.missed
	}
	for len(c.caught) > 0 {
		<-c.caught
	}
	c.traps++
	for _, p := range c.processes() {
		p.order(workload.Order{Trap: c.traps, Workload: name})
	}
	first, err := c.awaitCatch(ctx, name)
	for i, p := range c.processes() {
		if err != nil || i != first.client {
			p.order(workload.Order{})
		}
	}
	c.missed = err
	return first.client, first.TTL, err
}

func (c *clients) awaitCatch(ctx context.Context, name string) (catch, error) {
	timeout := time.After(c.patience)
	for {
		select {
		case caught := <-c.caught:
			if caught.Trap == c.traps {
				return caught, nil
			}
		case <-timeout:
			return catch{}, fmt.Errorf("nobody held a lock of the %s workload within %v", name, c.patience)
		case <-ctx.Done():
			return catch{}, context.Cause(ctx)
		}
	}
}

// Pause implements [fault.Clients].
func (c *clients) Pause(client int) error {
	return testbed.Freeze(c.running[client].Load().cmd.Process)
}

// Resume implements [fault.Clients].
func (c *clients) Resume(client int) error {
	c.running[client].Load().order(workload.Order{})
	return testbed.Thaw(c.running[client].Load().cmd.Process)
}

// Kill implements [fault.Clients].
func (c *clients) Kill(client int) error { return c.running[client].Load().kill() }

func (p *process) kill() error {
	p.killed.Store(true)
	err := p.cmd.Process.Kill()
	<-p.done
	return err
}

// stop lets every client finish, and kills those that do not.
func (c *clients) stop() error {
	defer c.readers.Wait()
	return cluster.Each(c.processes(), func(p *process) error {
		if p == nil {
			return nil
		}
		p.ending.Store(true)
		_ = p.orders.Close() // Wait has closed it if the process is gone
		select {
		case <-p.done:
			return nil
		case <-time.After(c.patience):
			return errors.Join(fmt.Errorf("a client had not finished after %v", c.patience), p.kill())
		}
	})
}
