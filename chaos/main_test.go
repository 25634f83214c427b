package chaos_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/chaos"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// TestMain lets this test binary be the client processes too.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "client" {
		os.Exit(chaos.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr, foreignLocks...))
	}
	os.Exit(m.Run())
}

var foreignLocks = []chaos.Lock{
	{Name: "yes-man", Open: func(s chaos.Settings) (chaos.Client, error) { return yesMan{s}, nil }},
	{Name: "crasher", Open: func(chaos.Settings) (chaos.Client, error) { panic("the lock has a bug") }},
	{Name: "format-1", Open: openFormat1},
	{Name: "absent-readers", Open: openAbsentReaders},
}

// yesMan grants every request, with the time as its token.
type yesMan struct{ chaos.Settings }

func (yesMan) Close() error { return nil }

func (y yesMan) Acquire(_ context.Context, r chaos.Request) (chaos.Lease, error) {
	return yesLease(y.Clock.Now().Time.Add(r.TTL)), nil
}

type yesLease time.Time

func (l yesLease) Token() fencing.Token                      { return fencing.Token(l.Until().UnixMicro()) }
func (l yesLease) Until() time.Time                          { return time.Time(l) }
func (yesLease) Permit() int                                 { return 0 }
func (yesLease) Extend(context.Context, time.Duration) error { return nil }
func (yesLease) Release(context.Context) error               { return nil }

// A result is one finished command.
type result struct {
	code           int
	stdout, stderr string
	out            string
}

func command(ctx context.Context, locks []chaos.Lock, args ...string) result {
	var stdout, stderr strings.Builder
	code := chaos.Main(ctx, args, &stdout, &stderr, locks...)
	return result{code: code, stdout: stdout.String(), stderr: stderr.String()}
}

// slots keeps the runs from starving one another.
var slots = make(chan struct{}, 2)

// run makes a run that lasts for some max TTLs. If the machine was too busy for
// a verdict, it tries again, each time slower. A verdict is never tried again.
func run(t *testing.T, ttls time.Duration, flags string, locks ...chaos.Lock) result {
	t.Helper()
	return runAt(t, time.Second, ttls, flags, locks...)
}

func runAt(t *testing.T, maxTTL, ttls time.Duration, flags string, locks ...chaos.Lock) (r result) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("chaos runs were left out: they need SIGSTOP")
	}
	t.Parallel()
	slots <- struct{}{}
	defer func() { <-slots }()
	for _, ttl := range []time.Duration{maxTTL, 3 * maxTTL, 9 * maxTTL} {
		out := t.TempDir()
		r = command(t.Context(), locks, append(strings.Fields(flags), "--max-ttl", ttl.String(), "--duration", (ttls*ttl).String(), "--out", out)...)
		r.out = out
		if busy := strings.Contains(r.stdout, "verdict=inconclusive") && r.file("clients.log") == ""; !busy {
			break
		}
		t.Logf("inconclusive with a max TTL of %v:\n%s%s", ttl, r.stderr, r.stdout)
	}
	return r
}

func (r result) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	output := strings.Join(strings.Fields(r.stdout+r.stderr), " ")
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("the output lacks %q", text)
		}
	}
	if r.code != code || t.Failed() {
		t.Fatalf("exit code %d, want %d\n%s%s%s", r.code, code, r.stderr, r.stdout, r.file("clients.log"))
	}
}

func (r result) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.out, name)) // a missing file shows as an empty one
	return string(data)
}

func (r result) history(t *testing.T) *history.History {
	t.Helper()
	h, err := history.Read(strings.NewReader(r.file("history.json")))
	if err != nil {
		t.Fatal(err)
	}
	return h
}
