package main

import (
	"bytes"
	"context"
	"image/png"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/report"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/redlock"
)

func TestMain(m *testing.M) {
	logging.Disable()
	scenario.ServeIfChild()
	// Under the race detector each child would idle for a second as it exits.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	m.Run()
}

// bench runs the command briefly, and returns its results, its folder and all that it printed.
func bench(t *testing.T, args ...string) (r *result.Run, out, printed string) {
	t.Helper()
	out = t.TempDir()
	var output bytes.Buffer
	args = append([]string{"-out", out, "-rounds", "1", "-duration", "50ms", "-hold", "200ms"}, args...)
	if err := run(t.Context(), args, &output, &output); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	r, err := report.Load(filepath.Join(out, "results.json"))
	if err != nil {
		t.Fatal(err)
	}
	return r, out, output.String()
}

func figure(t *testing.T, r *result.Run, scenario, peer string, m result.Metric) float64 {
	t.Helper()
	v, ok := r.Figure(result.Series{Scenario: scenario, Peer: peer, Metric: m})
	if !ok {
		t.Fatalf("%s has no %s in %s", peer, m, scenario)
	}
	return v
}

func startMasters(t *testing.T, n int, args ...string) testbed.Group {
	t.Helper()
	masters, err := testbed.StartProcesses(n, testbed.Config{Args: args})
	if err != nil {
		t.Fatal(err)
	}
	closeAtEnd(t, masters)
	return masters
}

func closeAtEnd(t *testing.T, c io.Closer) {
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
}

func TestEveryPeerGrantsLocksAndIsCounted(t *testing.T) {
	t.Parallel()
	r, out, printed := bench(t, "-scenarios", "Callers-1")
	for _, trial := range r.Trials {
		if calls := figure(t, r, trial.Scenario, trial.Peer, result.Calls); calls <= 0 {
			t.Errorf("%s made %v calls a grant", trial.Peer, calls)
		}
	}
	if !strings.Contains(printed, "1 caller: cycles, × redsync-tuned") {
		t.Errorf("no target in:\n%s", printed)
	}
	chart, err := os.ReadFile(filepath.Join(out, "bench-throughput.png"))
	if err == nil {
		_, err = png.DecodeConfig(bytes.NewReader(chart))
	}
	if err != nil {
		t.Error(err)
	}
	if _, err := exec.LookPath("etcd"); err != nil {
		t.Skip("etcd is not installed, so it was left out")
	}
	figure(t, r, scenario.Callers(1), peer.Etcd, result.Cycles)
}

func TestEveryKindOfScenarioRuns(t *testing.T) {
	t.Parallel()
	// Each group mostly waits or mostly works, and those left out differ only in size.
	for _, names := range []string{
		"restart-rolling,killed-holder",
		"readers-10,permits-100,few-waiters,few-watchers,catchup-100",
		"link,contended,hand-over,goroutines-2,one-frozen,two-dead,frozen-and-dead,rounds-names,cold-start,leases-10k",
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			r, _, _ := bench(t, "-peers", "redfence", "-scenarios", names)
			if want := len(split(names)); len(r.Trials) != want {
				t.Errorf("%d trials, want %d", len(r.Trials), want)
			}
			for _, s := range scenario.All() {
				if r.Rounds(s.Name, peer.Redfence) > 0 {
					figure(t, r, s.Name, peer.Redfence, s.Columns[0])
				}
			}
			for _, trial := range r.Trials {
				if n := trial.Figures[result.TwoHolders]; n > 0 {
					t.Errorf("%v times two holders in %s", n, trial.Scenario)
				}
			}
		})
	}
}

// The lock with no defence shows that the scenario can find what it looks for.
func TestEmptyRestartTellsASafeLockFromAnUnsafeOne(t *testing.T) {
	t.Parallel()
	r, _, _ := bench(t, "-peers", "redfence, redsync", "-scenarios", scenario.EmptyRestart, "-duration", "3s")
	for name, want := range map[string]float64{peer.Redfence: 0, peer.Redsync: 1} {
		if got := figure(t, r, scenario.EmptyRestart, name, result.TwoHolders); got != want {
			t.Errorf("%s: %v times two holders, want %v", name, got, want)
		}
	}
}

func TestOwnMastersAreLeftAsTheyWere(t *testing.T) {
	t.Parallel()
	const password = "s3cret-word"
	ctx := t.Context()
	var urls []string
	var conns []*redis.Client
	for _, addr := range startMasters(t, 3, "--requirepass", password).Addrs() {
		urls = append(urls, "redis://:"+password+"@"+addr)
		conn := redis.NewClient(&redis.Options{Addr: addr, Password: password})
		closeAtEnd(t, conn)
		conns = append(conns, conn)
	}
	// The group's max TTL is below the benchmark's TTL, so sharing its state would show.
	users, err := redlock.Open(urls, redlock.WithMaxTTL(5*time.Second), redlock.WithNodeTimeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	err = users.Do(ctx, "job", func(context.Context, *redlock.Lease) error { return nil })
	if closeErr := users.Close(); err != nil || closeErr != nil {
		t.Fatal(err, closeErr)
	}
	var states []map[string]string
	for _, conn := range conns {
		conn.Set(ctx, "shared", "the user's data", 0)
		states = append(states, conn.HGetAll(ctx, "redfence:state").Val())
	}

	list := filepath.Join(t.TempDir(), "masters.txt")
	if err := os.WriteFile(list, []byte("# ours\r\n"+strings.Join(urls, "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	_, out, printed := bench(t, "-masters-file", list, "-scenarios", "callers-16,goroutines-2", "-peers", "redfence,redsync,rueidislock,ceiling")

	for i, conn := range conns {
		if state := conn.HGetAll(ctx, "redfence:state").Val(); len(state) == 0 || !maps.Equal(state, states[i]) {
			t.Errorf("the group's state was %v, and is %v", states[i], state)
		}
		keys := slices.DeleteFunc(conn.Keys(ctx, "*").Val(), func(key string) bool { return strings.HasPrefix(key, "redfence:") })
		if !slices.Equal(keys, []string{"shared"}) || conn.Get(ctx, "shared").Val() != "the user's data" {
			t.Errorf("master %d has the keys %q", i, keys)
		}
	}
	for _, name := range []string{"results.json", "results.md"} {
		text, err := os.ReadFile(filepath.Join(out, name))
		if err != nil || strings.Contains(string(text)+printed, password) {
			t.Errorf("the password is in %s or the output (%v)", name, err)
		}
	}
}

func TestBadFlagsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	port, err := testbed.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	closeAtEnd(t, port)
	closed := port.Addr()
	noScan := startMasters(t, 1, "--user", "default", "on", "nopass", "~*", "+@all", "-scan").Addrs()[0]
	cases := map[string]string{
		"-scenarios caller":                         `no scenario is called "caller"`,
		"-peers zookeeper":                          `no peer is called "zookeeper"`,
		"-rounds 0":                                 "above zero",
		"-peers redfence redsync":                   "only flags",
		"-peers ceiling -scenarios contended":       "none of these peers",
		"-docs " + t.TempDir():                      "benchmarks.md",
		"-masters " + noScan:                        "scan",
		"-masters " + closed + " -masters-file f":   "not both",
		"-masters " + closed:                        closed,
		"-masters " + closed + " -peers etcd":       "cannot run with -masters",
		"-masters redis://:s3cret@" + closed + "/x": "master 1",
	}
	for _, name := range []string{scenario.Frozen, scenario.Dead, scenario.FrozenAndDead, scenario.RollingRestart, scenario.EmptyRestart, scenario.KilledHolder, scenario.Link} {
		cases["-masters "+closed+" -scenarios "+name] = "cannot run with -masters"
	}
	for args, want := range cases {
		err := run(t.Context(), append([]string{"-out", t.TempDir()}, strings.Fields(args)...), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
