// Package container runs Redis servers in Docker containers. It touches only
// the containers, networks and images that it made.
package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

// Label marks every container and network, in case their owner is killed.
const Label = "redfence-testbed"

// ErrNoEngine means that Docker is not installed, not running or not open to this user.
var ErrNoEngine = errors.New("no Docker engine")

// An Engine is one owner's share of a Docker engine: an image and a network.
type Engine struct {
	pool     *dockertest.Pool
	name     string // unique, and part of the name of all that it makes
	network  string
	image    string
	imported bool
}

// An Image says what the containers run.
type Image struct {
	// Name is pulled unless the engine has it. It must have redis-server on its PATH.
	Name string
	// Local imports an image made from this machine's redis-server, if Name is
	// empty or cannot be pulled.
	Local bool
	// Programs are more of this machine's programs for that image.
	Programs []string
}

// Open connects to the engine that DOCKER_HOST names, or to the default one.
func Open(ctx context.Context, image Image) (*Engine, error) {
	pool, err := dockertest.NewPool("")
	if err == nil {
		err = pool.Client.PingWithContext(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoEngine, err)
	}
	pool.Client.SetTimeout(2 * time.Minute)
	e := &Engine{pool: pool, name: Label + "-" + strings.ToLower(rand.Text()[:10])}
	if err := e.findImage(ctx, image); err != nil {
		return nil, err
	}
	network, err := pool.CreateNetwork(e.name, func(o *docker.CreateNetworkOptions) { o.Labels = e.labels() })
	if err != nil {
		return nil, errors.Join(fmt.Errorf("creating a Docker network: %w", err), e.Close())
	}
	e.network = network.Network.ID
	return e, nil
}

func (e *Engine) labels() map[string]string { return map[string]string{Label: e.name} }

// Image returns the name of the image in use.
func (e *Engine) Image() string { return e.image }

// Close removes the network, and the image if it was imported. The containers
// must be closed first.
func (e *Engine) Close() error {
	var errs []error
	if e.network != "" {
		errs = append(errs, e.pool.Client.RemoveNetwork(e.network))
	}
	if e.imported {
		errs = append(errs, e.pool.Client.RemoveImage(e.image))
	}
	e.network, e.imported = "", false
	return errors.Join(errs...)
}
