package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

const key = "redfence:state"

func defaults() Settings {
	return Settings{Settings: admin.Settings{MaxTTL: time.Minute, NodeTimeout: locktest.Patience, DriftFactor: 0.01}}
}

// examine runs doctor, and checks that it has written nothing.
func examine(t *testing.T, bed *locktest.Bed, s Settings) Report {
	t.Helper()
	changes := func() (counts []string) {
		for _, r := range bed.Redis {
			counts = append(counts, r.InfoMap(t.Context(), "persistence").Item("Persistence", "rdb_changes_since_last_save"))
		}
		return counts
	}
	masters, err := admin.Parse(bed.Addrs())
	locktest.Must(t, err)
	before := changes()
	r := Examine(t.Context(), masters, s)
	if after := changes(); !slices.Equal(before, after) || before[0] == "" {
		t.Errorf("the masters' counts of writes went from %v to %v", before, after)
	}
	return r
}

// started returns masters that all vote, and on which nothing is left to expire.
func started(t *testing.T, n int, opts ...redlock.Option) *locktest.Bed {
	bed := locktest.NewBed(t, n)
	c := bed.Open(opts...)
	lease, err := c.Acquire(locktest.Context(t), "job", redlock.WithTTL(time.Minute))
	locktest.Must(t, err)
	bed.AwaitHolding("job", n)
	locktest.Must(t, lease.Release(t.Context()))
	locktest.Must(t, c.Close())
	return bed
}

func TestDamagedStateIsUnsafe(t *testing.T) {
	t.Parallel()
	bed := started(t, 1)
	sound := bed.Redis[0].Dump(t.Context(), key).Val()
	if r := examine(t, bed, defaults()); len(r.Findings) > 0 || r.Voters != 1 || r.Format != 2 {
		t.Fatalf("before any damage: %+v", r)
	}

	damages := [][]any{{"set", key, "text"}, {"expire", key, 1000}, {"hset", key, "5x", "y"}}
	for _, field := range []string{"format", "size", "floor", "mark", "run_id", "longest"} {
		damages = append(damages, []any{"hdel", key, field})
	}
	for field, values := range map[string][]string{
		"format":  {"0", "3", "-1", "", "two", "2.0"},
		"size":    {"0", "2", "-1", "-2", "-3", "99", "", "one", "01"},
		"floor":   {"0", "5", "-1", "", "x", "1.5", "1e30", "nan", "inf", "9007199254740992", "9007199254740000", " 1800000000000000"},
		"7":       {"0", "-5", "", "x", "1.5", "1e30", "9007199254740992", "9223372036854775807"},
		"longest": {"-1", "", "x", "1e30", "99999999999999"},
		"usual":   {"-1", "x"},
		"since":   {"0", "-1", "", "x", "9000000000000000"},
		"mark":    {"", "a b", "-", "1-a"},
		"mature":  {"x", "9000000000000000"},
		"run_id":  {""},
	} {
		for _, value := range values {
			damages = append(damages, []any{"hset", key, field, value})
		}
	}
	for _, damage := range damages {
		bed.Do(nil, "restore", key, 0, sound, "replace")
		bed.Do(nil, damage...)
		if r := examine(t, bed, defaults()); r.Count(Unsafe) != 1 || r.Findings[0].Fix == "" {
			t.Errorf("after %q: %+v", damage, r)
		}
	}
	t.Logf("%d kinds of damage", len(damages))
}

// The count is doctor's own, so a real client checks it.
func TestVotersSayWhetherALockCanBeTakenNow(t *testing.T) {
	t.Parallel()
	trusted, format1 := redlock.WithTrustedPersistence(), redlock.WithFormat1()
	after := func(bed *locktest.Bed, restarted ...int) *locktest.Bed {
		bed.Restart(restarted...)
		return bed
	}
	sittingOut := func(t *testing.T) *locktest.Bed {
		bed := after(started(t, 3), 0, 1)
		c := bed.Open()
		_, err := c.TryAcquire(t.Context(), "job")
		locktest.WantErr(t, err, redlock.ErrNoQuorum)
		locktest.Must(t, c.Close())
		return bed
	}
	for _, test := range []struct {
		name   string
		bed    func(*testing.T) *locktest.Bed
		strict bool
		voters int
		phrase string
	}{
		{name: "new", voters: 3, bed: func(t *testing.T) *locktest.Bed { return locktest.NewBed(t, 3) }},
		{name: "new and strict", strict: true, phrase: "another 1m1s", bed: func(t *testing.T) *locktest.Bed { return locktest.NewBed(t, 3) }},
		{name: "one to catch up", voters: 3, phrase: "brings it back", bed: func(t *testing.T) *locktest.Bed { return after(started(t, 3), 0) }},
		{name: "one in format 1", voters: 2, phrase: "another 1m1s", bed: func(t *testing.T) *locktest.Bed { return after(started(t, 3, format1), 0) }},
		{name: "two restarted", voters: 1, phrase: "first asks", bed: func(t *testing.T) *locktest.Bed { return after(started(t, 3), 0, 1) }},
		{name: "two sit out", voters: 1, phrase: "sits out for another", bed: sittingOut},
		{name: "two have sat out", voters: 3, phrase: "brings it back", bed: func(t *testing.T) *locktest.Bed {
			bed := sittingOut(t)
			bed.Elapse(61 * time.Second)
			return bed
		}},
		{name: "all forgot", phrase: "sits out for another", bed: func(t *testing.T) *locktest.Bed {
			bed := started(t, 3, format1)
			bed.Do(nil, "hset", key, "since", time.Now().UnixMicro())
			return bed
		}},
		{name: "others trust", phrase: "trust persistence", bed: func(t *testing.T) *locktest.Bed { return started(t, 3, trusted) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			bed, s := test.bed(t), defaults()
			var opts []redlock.Option
			if s.StrictColdStart = test.strict; test.strict {
				opts = append(opts, redlock.WithStrictColdStart())
			}
			r := examine(t, bed, s)
			if r.Voters != test.voters || r.Count(Unsafe) > 0 || !slices.ContainsFunc(r.Findings, func(f Finding) bool { return strings.Contains(f.Problem, test.phrase) }) {
				t.Errorf("%+v", r)
			}
			if _, err := bed.Open(opts...).TryAcquire(locktest.Context(t), "job"); (err == nil) != (r.Voters >= 2) {
				t.Errorf("doctor counts %d voters, and a client gets %v", r.Voters, err)
			}
		})
	}
}

func TestWhatRelease1StoredIsSound(t *testing.T) {
	t.Parallel()
	bed, s := locktest.NewBed(t, 3), defaults()
	fixture, err := os.ReadFile("../../../../redlock/testdata/format1.txt")
	locktest.Must(t, err)
	for line := range strings.Lines(string(fixture)) {
		var args []any
		for _, word := range strings.Fields(line) {
			args = append(args, word)
		}
		if args[0] != "#" {
			bed.Do(nil, args...)
		}
	}
	s.Prefix = "app:"
	if r := examine(t, bed, s); r.Count(Unsafe) > 0 || r.Format != 1 {
		t.Fatalf("%+v", r)
	}
}
