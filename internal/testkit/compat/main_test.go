//go:build unix

package compat_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/compat"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/wire"
)

var must = locktest.Must

// A release is a commit, or today's source.
type release struct{ name, commit string }

var (
	first, today = release{"release 1", compat.Release1}, release{"today", ""}
	both         = []release{first, today}
)

var built struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	var err error
	if built.dir, err = os.MkdirTemp("", "redfence-compat-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(built.dir) }()
	m.Run()
}

// program is [compat.Program] for any release. The tests start hundreds of
// processes, so none has the race detector.
func (r release) program(t *testing.T, folder, source string) string {
	t.Helper()
	if r != today {
		return compat.Program(t, r.commit, folder, source, false)
	}
	built.Lock()
	defer built.Unlock()
	program := filepath.Join(built.dir, filepath.Base(folder))
	if _, err := os.Stat(program); err != nil {
		compat.Run(t, compat.Root(), "go", "build", "-buildvcs=false", "-ldflags=-s", "-race=false", "-o", program, "./"+folder)
	}
	return program
}

func (r release) command(t *testing.T) string { return r.program(t, "cmd/redfence", "") }

const (
	maxTTL     = 10 * time.Minute // no pause uses it up; Elapse does
	pastSitOut = maxTTL + time.Minute
	// Tokens start this far ahead of the clock, which could otherwise hide a lost counter.
	lead = 1e15
)

// A group is three masters, on which the commands of both releases run.
type group struct {
	*locktest.Bed
	t    *testing.T
	env  []string
	last fencing.Token // the latest that a command got
}

var state = wire.StateKey("")

func newGroup(t *testing.T) *group {
	t.Helper()
	for _, r := range both {
		r.command(t)
	}
	bed := locktest.NewBed(t, 3)
	return &group{Bed: bed, t: t, env: []string{
		"PATH=" + os.Getenv("PATH"),
		"REDFENCE_MASTERS=" + strings.Join(bed.Addrs(), ","),
		fmt.Sprint("REDFENCE_MAX_TTL=", maxTTL),
		fmt.Sprint("REDFENCE_NODE_TIMEOUT=", locktest.Patience),
	}}
}

// set sets a variable for the commands that follow.
func (g *group) set(name, value string) *group {
	g.env = append(g.env, name+"="+value)
	return g
}

// startedBy has a release start the group, with tokens ahead of the clock.
func (g *group) startedBy(r release, flags ...string) *group {
	g.t.Helper()
	g.exits(0, r, slices.Concat([]string{"run"}, flags, []string{"start", "--", "true"})...)
	g.exits(0, r, "status", "--wait")
	g.Do(nil, "hincrby", state, "floor", int64(lead))
	return g
}

// A result is how a command ended.
type result struct {
	status         int
	stdout, stderr string
}

// A process is a command in the background, which ends with its test at the latest.
type process struct {
	*exec.Cmd
	wait func() result
}

func (g *group) prepare(r release, args ...string) *exec.Cmd {
	program := r.command(g.t)
	ctx, cancel := context.WithTimeout(g.t.Context(), 3*locktest.Patience)
	g.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.SysProcAttr = g.env, testbed.ChildAttr()
	return cmd
}

func (g *group) start(r release, args ...string) process {
	g.t.Helper()
	cmd := g.prepare(r, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(g.t, cmd.Start())
	p := process{cmd, sync.OnceValue(func() result {
		_ = cmd.Wait()
		return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	})}
	g.t.Cleanup(func() { p.wait() })
	return p
}

// kill ends the process with no time to clean up.
func (p process) kill() {
	_ = p.Process.Kill()
	p.wait()
}

func (g *group) exits(status int, r release, args ...string) result {
	g.t.Helper()
	got := g.start(r, args...).wait()
	if got.status != status {
		g.t.Fatalf("%s: redfence %q: got status %d, want %d\n%s%s", r.name, args, got.status, status, got.stdout, got.stderr)
	}
	return got
}

func (g *group) says(text string, phrases ...string) {
	g.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			g.t.Fatalf("%q does not say %q", text, phrase)
		}
	}
}

const printToken = "echo $REDFENCE_TOKEN"

// rose checks that a command printed a token above the last.
func (g *group) rose(r release, got result) {
	g.t.Helper()
	var token int64
	if _, err := fmt.Sscan(got.stdout, &token); err != nil || fencing.Token(token) <= g.last {
		g.t.Fatalf("%s got no token above %d: %+v", r.name, g.last, got)
	}
	g.last = fencing.Token(token)
}

// takes has each release take "job" and release it.
func (g *group) takes(releases ...release) {
	g.t.Helper()
	for _, r := range releases {
		g.rose(r, g.exits(0, r, "run", "-w", "20", "job", "--", "sh", "-c", printToken))
	}
}

// abandons has a release take "job" for the max TTL, and die.
func (g *group) abandons(r release, flags ...string) {
	g.t.Helper()
	args := slices.Concat([]string{"run", "-w", "20", "--ttl", maxTTL.String(), "--owner", r.name}, flags)
	g.rose(r, g.exits(-1, r, append(args, "job", "--", "sh", "-c", printToken+"; kill -KILL $PPID")...))
}

// excludes checks that no release gets "job".
func (g *group) excludes(releases ...release) {
	g.t.Helper()
	for _, r := range releases {
		if got := g.start(r, "run", "-n", "job", "--", "true").wait(); got.status != 1 && got.status != 69 {
			g.t.Fatalf("%s was not kept out: %+v", r.name, got)
		}
	}
}

// stores checks the format of each master.
func (g *group) stores(formats string) {
	g.t.Helper()
	if got := g.formats(); got != formats {
		g.t.Fatalf("the masters' formats are %s, want %s", got, formats)
	}
}

func (g *group) formats() (digits string) {
	for _, r := range g.Redis {
		digits += r.HGet(g.t.Context(), state, "format").Val()
	}
	return digits
}

func (g *group) votes(i int) bool {
	fields, err := g.Redis[i].HGetAll(g.t.Context(), state).Result()
	return err == nil && fields["since"] == "" && fields["run_id"] == g.Redis[i].InfoMap(g.t.Context(), "server").Item("Server", "run_id")
}

// reload restarts a master from its last snapshot.
func (g *group) reload(i int) {
	g.t.Helper()
	g.Kill(i)
	must(g.t, g.Group[i].Start())
}
