package container_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/container"
	"github.com/redfence/redfence/redlock"
)

func findCompose(t *testing.T) []string {
	t.Helper()
	for _, command := range [][]string{{"docker", "compose"}, {"docker-compose"}} {
		if exec.Command(command[0], append(command[1:], "version")...).Run() == nil {
			return command
		}
	}
	t.Skip("docker-compose.yml was left out: neither docker compose nor docker-compose is installed")
	return nil
}

func TestComposeFileGivesFiveHealthyMastersThatGrantALock(t *testing.T) {
	t.Parallel()
	compose := findCompose(t)
	engine, err := container.Open(t.Context(), container.Image{Local: true})
	skipWithoutEngine(t, err)
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })

	env := append(os.Environ(), "REDIS_IMAGE="+engine.Image(), "COMPOSE_HTTP_TIMEOUT=180")
	var addrs []string
	for i := range 5 {
		port, err := testbed.ReservePort()
		must(t, err)
		t.Cleanup(func() { must(t, port.Close()) })
		env, addrs = append(env, fmt.Sprintf("REDFENCE_PORT_%d=%d", i+1, port.Number)), append(addrs, port.Addr())
	}
	run := func(args ...string) []string {
		t.Helper()
		var log strings.Builder
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env, cmd.Stderr = env, &log
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, &log)
		}
		return strings.Fields(string(out))
	}
	project, _, _ := strings.Cut(engine.Image(), ":")
	t.Logf("%s, with the image %s", strings.Join(compose, " "), engine.Image())
	compose = slices.Clip(append(compose, "-f", "../../../../docker-compose.yml", "-p", project))
	t.Cleanup(func() { run(append(compose, "down", "-v")...) })
	run(append(compose, "up", "-d")...)

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	health := append([]string{"docker", "inspect", "-f", "{{.State.Health.Status}}"}, run(append(compose, "ps", "-q")...)...)
	for states := run(health...); !slices.Equal(states, slices.Repeat([]string{"healthy"}, 5)); states = run(health...) {
		if ctx.Err() != nil {
			t.Fatalf("the masters are %v", states)
		}
		time.Sleep(500 * time.Millisecond)
	}
	for _, addr := range addrs {
		for setting, want := range map[string]string{"appendonly": "yes", "maxmemory-policy": "noeviction", "dir": "/data"} {
			if got, err := dial(t, addr).ConfigGet(ctx, setting).Result(); got[setting] != want {
				t.Errorf("%s has %s %q (%v), want %q", addr, setting, got[setting], err, want)
			}
		}
	}

	client, err := redlock.Open(addrs)
	must(t, err)
	defer func() { must(t, client.Close()) }()
	lease, err := client.Acquire(ctx, "compose", redlock.WithAutoRenew())
	must(t, err)
	if holder, err := client.Inspect(ctx, "compose"); err != nil || lease.Token() <= 0 {
		t.Errorf("token %d, holder %+v, %v", lease.Token(), holder, err)
	}
}
