package container

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/ory/dockertest/v3/docker"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

const (
	dataDir      = "/data"
	redisPort    = docker.Port("6379/tcp")
	startTimeout = time.Minute
)

// A Container is a [testbed.Server] in Docker, published on a fixed port of
// 127.0.0.1.
type Container struct {
	engine *Engine
	client *docker.Client
	args   []string
	port   *testbed.Port

	mu              sync.Mutex
	id              string // empty while it has no data
	running, paused bool
}

// NewContainer prepares a server with more arguments, without starting it.
func (e *Engine) NewContainer(args ...string) (*Container, error) {
	port, err := testbed.ReservePort()
	if err != nil {
		return nil, err
	}
	return &Container{engine: e, client: e.pool.Client, args: args, port: port}, nil
}

// Addr implements [testbed.Server].
func (c *Container) Addr() string { return c.port.Addr() }

func (c *Container) create() error {
	if c.id != "" {
		return nil
	}
	binding := docker.PortBinding{HostIP: "127.0.0.1", HostPort: strconv.Itoa(c.port.Number)}
	created, err := c.client.CreateContainer(docker.CreateContainerOptions{
		Name: c.engine.name + "-" + binding.HostPort,
		Config: &docker.Config{
			Image:        c.engine.image,
			Entrypoint:   []string{"redis-server"},
			Cmd:          append([]string{"--dir", dataDir, "--save", "", "--protected-mode", "no"}, c.args...),
			ExposedPorts: map[docker.Port]struct{}{redisPort: {}},
			Volumes:      map[string]struct{}{dataDir: {}},
			Labels:       c.engine.labels(),
		},
		HostConfig: &docker.HostConfig{
			NetworkMode:  c.engine.network,
			PortBindings: map[docker.Port][]docker.PortBinding{redisPort: {binding}},
		},
	})
	if err != nil {
		return fmt.Errorf("creating a container of %s: %w", c.engine.image, err)
	}
	c.id = created.ID
	return nil
}

// Start implements [testbed.Server].
func (c *Container) Start() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		return nil
	}
	if err := c.create(); err != nil {
		return err
	}
	if err := c.client.StartContainer(c.id, nil); err != nil {
		return err
	}
	c.running = true
	return c.awaitAnswer()
}

func (c *Container) awaitAnswer() error {
	for deadline := time.Now().Add(startTimeout); !testbed.Answers(c.Addr()); time.Sleep(20 * time.Millisecond) {
		state, err := c.client.InspectContainer(c.id)
		if err != nil {
			return err
		}
		if !state.State.Running || time.Now().After(deadline) {
			var log bytes.Buffer
			_ = c.client.Logs(docker.LogsOptions{Container: c.id, OutputStream: &log, ErrorStream: &log, Stdout: true, Stderr: true, Tail: "10"})
			return fmt.Errorf("the container on %s does not answer (%s)\n%s", c.Addr(), state.State.String(), &log)
		}
	}
	return nil
}

// Kill implements [testbed.Server].
func (c *Container) Kill() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running {
		return nil
	}
	if err := c.client.KillContainer(docker.KillContainerOptions{ID: c.id, Signal: docker.SIGKILL}); err != nil {
		return err
	}
	c.running, c.paused = false, false
	_, err := c.client.WaitContainer(c.id)
	return err
}

// Wipe implements [testbed.Server].
func (c *Container) Wipe() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remove()
}

func (c *Container) remove() error {
	if c.id == "" {
		return nil
	}
	if err := c.client.RemoveContainer(docker.RemoveContainerOptions{ID: c.id, Force: true, RemoveVolumes: true}); err != nil {
		return err
	}
	c.id, c.running, c.paused = "", false, false
	return nil
}

// Pause implements [testbed.Server].
func (c *Container) Pause() error { return c.setPaused(true, c.client.PauseContainer) }

// Resume implements [testbed.Server].
func (c *Container) Resume() error { return c.setPaused(false, c.client.UnpauseContainer) }

func (c *Container) setPaused(paused bool, change func(id string) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running || c.paused == paused {
		return nil
	}
	if err := change(c.id); err != nil {
		return err
	}
	c.paused = paused
	return nil
}

// Disconnect takes a running container off its network.
func (c *Container) Disconnect() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.client.DisconnectNetwork(c.engine.network, docker.NetworkConnectionOptions{Container: c.id})
}

// Connect undoes [Container.Disconnect], and returns once the server answers.
func (c *Container) Connect() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.client.ConnectNetwork(c.engine.network, docker.NetworkConnectionOptions{Container: c.id}); err != nil {
		return err
	}
	return c.awaitAnswer()
}

// Snapshot copies the data that the server has stored. The function that it
// returns kills the server and puts that data back.
func (c *Container) Snapshot() (restore func() error, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var archive bytes.Buffer
	if err := c.client.DownloadFromContainer(c.id, docker.DownloadFromContainerOptions{Path: dataDir + "/.", OutputStream: &archive}); err != nil {
		return nil, err
	}
	return func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if err := errors.Join(c.remove(), c.create()); err != nil {
			return err
		}
		return c.client.UploadToContainer(c.id, docker.UploadToContainerOptions{Path: dataDir, InputStream: bytes.NewReader(archive.Bytes())})
	}, nil
}

// Close implements [testbed.Server].
func (c *Container) Close() error { return errors.Join(c.Wipe(), c.port.Close()) }
