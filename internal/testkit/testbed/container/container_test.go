package container_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/container"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func skipWithoutEngine(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, container.ErrNoEngine) {
		t.Skipf("containers were left out: %v", err)
	}
	if runtime.GOOS != "linux" {
		t.Skip("containers were left out: the test image is made from a Linux redis-server")
	}
}

// unpullable names an image in a registry that is a closed loopback port.
func unpullable(t *testing.T) string {
	t.Helper()
	port, err := testbed.ReservePort()
	must(t, err)
	t.Cleanup(func() { must(t, port.Close()) })
	return port.Addr() + "/redis:7"
}

func dial(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: -1})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestImageThatCannotBePulledIsAnError(t *testing.T) {
	t.Parallel()
	name := unpullable(t)
	_, err := container.Open(t.Context(), container.Image{Name: name})
	skipWithoutEngine(t, err)
	if err == nil || !strings.Contains(err.Error(), name) {
		t.Fatalf("got %v", err)
	}
}

func TestContainerOfTheLocalServerSurvivesEachFaultAndLeavesNothing(t *testing.T) {
	t.Parallel()
	engine, err := container.Open(t.Context(), container.Image{Name: unpullable(t), Local: true})
	skipWithoutEngine(t, err)
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	c, err := engine.NewContainer("--appendonly", "yes", "--appendfsync", "always")
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	count := func(after string, want int64) {
		t.Helper()
		must(t, c.Start())
		if got, err := dial(t, c.Addr()).Incr(t.Context(), "n").Result(); got != want {
			t.Fatalf("after %s the count is %d (%v), want %d", after, got, err, want)
		}
	}
	outage := func(begin, end func() error) {
		t.Helper()
		must(t, begin())
		if testbed.Answers(c.Addr()) {
			t.Fatal("the server still answers")
		}
		must(t, end())
	}

	count("the start", 1)
	restore, err := c.Snapshot()
	must(t, err)
	outage(c.Pause, c.Resume)
	outage(c.Disconnect, c.Connect)
	count("a pause and a disconnect", 2)
	outage(c.Kill, c.Start)
	count("a kill", 3)
	must(t, restore())
	count("a restore", 2)
	must(t, c.Wipe())
	count("a wipe", 1)

	must(t, errors.Join(c.Close(), engine.Close()))
	pool, err := dockertest.NewPool("")
	must(t, err)
	name, _, _ := strings.Cut(engine.Image(), ":")
	containers, err := pool.Client.ListContainers(docker.ListContainersOptions{All: true, Filters: map[string][]string{"name": {name}}})
	must(t, err)
	_, imageErr := pool.Client.InspectImage(engine.Image())
	_, networkErr := pool.Client.NetworkInfo(name)
	if len(containers) > 0 || imageErr == nil || networkErr == nil {
		t.Errorf("left behind: containers %v, image %v, network %v", containers, imageErr == nil, networkErr == nil)
	}
}
