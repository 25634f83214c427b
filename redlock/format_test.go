package redlock_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

const floor, stored = 8000000000000000, 8000000000000042

// load returns three masters that hold a fixture.
func load(t *testing.T, path string) *locktest.Bed {
	bed := locktest.NewBed(t, 3)
	fixture, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(fixture)) {
		var args []any
		for _, field := range strings.Fields(line) {
			args = append(args, strings.ReplaceAll(field, "~", " "))
		}
		if args[0] != "#" {
			bed.Do(nil, args...)
		}
	}
	for i, r := range bed.Redis { // as if these processes had written it
		bed.Do([]int{i}, "hset", "app:redfence:state", "run_id", r.InfoMap(t.Context(), "server").Item("Server", "run_id"))
	}
	return bed
}

func TestFormat1OpensAndTokensKeepRising(t *testing.T) {
	t.Parallel()
	bed := load(t, "testdata/format1.txt")

	c := bed.Open(redlock.WithPrefix("app:"))
	if h, err := c.Inspect(t.Context(), "job"); err != nil || h.Owner != "host-1:4242" || h.Token != stored || h.Waiters != 1 {
		t.Fatalf("got %+v, %v", h, err)
	}
	wantErr(t, refused(t, c, "job"), redlock.ErrHeld)
	must(t, c.Close()) // a late vote for that attempt would use up a token
	bed.Elapse(pastSitOut)
	c = bed.Open(redlock.WithPrefix("app:"))
	if job, other := take(t, c, "job").Token(), take(t, c, "other").Token(); job != stored+1 || other != floor+1 {
		t.Fatalf("the next tokens are %d and %d", job, other)
	}
}

func TestStoredValueHasTheExactTokenAndLabel(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	const key, owner = "naïve name\x00\r\n\xff*{x}", "100% 'quoted'\x00:\"]] --"
	lease := take(t, bed.Open(), key, redlock.WithOwner(owner))
	value := bed.Redis[0].Get(t.Context(), key).Val()
	if !regexp.MustCompile(`^[0-9a-f]{32}:`).MatchString(value) || value[33:] != fmt.Sprint(lease.Token(), ":", owner) {
		t.Fatalf("token %d is stored as %q", lease.Token(), value)
	}
}

func TestFormat2OpensAndCatchesUp(t *testing.T) {
	t.Parallel()
	bed := load(t, "testdata/format2.txt")
	c := bed.Open(redlock.WithPrefix("app:"))
	bed.Restart(x)
	locktest.AwaitState(t, c, redlock.Voting, x)
	bed.Kill(y)

	if h, err := c.Inspect(t.Context(), "job"); err != nil || h.Owner != "host-1:4242" || h.Token != stored || h.Since.Unix() != 1_800_000_000 {
		t.Fatalf("got %+v, %v", h, err)
	}
	if h, err := c.Inspect(t.Context(), "catalog"); err != nil || !h.Shared {
		t.Fatalf("got %+v, %v", h, err)
	}
	wantErr(t, refused(t, c, "catalog"), redlock.ErrHeld)
	if token := take(t, c, "catalog", shared).Token(); token <= stored {
		t.Fatalf("the next token is %d", token)
	}
}
