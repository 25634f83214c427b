package redlock_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

func TestHeldSaysByWhomAndForHowLong(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	const owner = "a:b\n\x1b[31m\xff'\"%s"
	take(t, bed.Open(), name, redlock.WithOwner(owner))
	bed.AwaitHolding(name, 5)
	bed.Kill(0)
	b := bed.Open()
	locktest.AwaitState(t, b, redlock.Down, 0)

	err := refused(t, b, name)
	wantErr(t, err, redlock.ErrHeld, append(bed.Addrs(), "for another", "connection refused")...)
	held, _ := errors.AsType[*redlock.HeldError](err)
	if held.Name != name || held.Owner != owner || held.Left <= 0 || errors.Is(err, redlock.ErrNoQuorum) || strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Fatalf("got %#v: %q", held, err)
	}
}

func TestAnotherProgramsValueStaysOutOfErrors(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	bed.Do(nil, "set", name, "a secret", "px", 60000)
	err := refused(t, bed.Open(), name)
	wantErr(t, err, redlock.ErrHeld, "another program")
	if strings.Contains(err.Error(), "secret") {
		t.Fatal(err)
	}
}

func TestWaitThatEndsMatchesTheContextAndTheReason(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	take(t, bed.Open(), name)
	bed.AwaitHolding(name, 3)
	c := bed.Client()
	for _, reason := range []error{redlock.ErrHeld, redlock.ErrNoQuorum} {
		ctx, cancel := context.WithCancel(t.Context())
		tries := c.Links[x].Count("acquire")
		first := pending(t, func() (*redlock.Lease, error) { return c.Acquire(ctx, name) })
		eventually(t, "three tries", func() bool { return c.Links[x].Count("acquire") > tries+2 })
		cancel()
		_, err := first()
		wantErr(t, err, context.Canceled)
		wantErr(t, err, reason, bed.Addrs()...)
		bed.Kill(y, z)
	}
}

func TestWrongPasswordEndsAWaitAndStaysSecret(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 5, "--requirepass", "right")
	var urls []string
	for i, addr := range bed.Addrs() {
		urls = append(urls, "redis://:"+[]string{"right", "right", "hunter2", "hunter2", "hunter2"}[i]+"@"+addr)
	}
	var log bytes.Buffer
	c, err := redlock.Open(urls, redlock.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	must(t, err)
	_, err = c.Acquire(t.Context(), name)
	must(t, c.Close())

	wantErr(t, err, redlock.ErrNoQuorum, append(bed.Addrs(), "WRONGPASS")...)
	if all := err.Error() + log.String(); strings.Contains(all, "hunter2") || strings.Contains(all, "right") || log.Len() == 0 {
		t.Fatal(all)
	}
}

func TestDeniedCommandEndsAWait(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"evalsha", "info", "hincrby", "set"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			bed := locktest.WarmBed(t, 3)
			bed.Do([]int{x, y}, "acl", "setuser", "default", "-"+command)
			ctx := locktest.Context(t)
			_, err := bed.Open().Acquire(ctx, name)
			wantErr(t, err, redlock.ErrNoQuorum)
			must(t, ctx.Err())
		})
	}
}

func TestWrongListOfMastersEndsAWait(t *testing.T) {
	t.Parallel()
	bed, spare := locktest.WarmBed(t, 3), locktest.NewBed(t, 4)
	alias := strings.Replace(spare.Addrs()[0], "127.0.0.1", "localhost", 1)
	for phrase, masters := range map[string][]string{
		"same server twice":   {spare.Addrs()[0], alias, spare.Addrs()[1]},
		"group of size 3":     bed.Addrs()[:2],
		"7 listed masters do": slices.Concat(bed.Addrs(), spare.Addrs()), // the four new ones are a majority
	} {
		c, err := redlock.Open(masters, redlock.WithNodeTimeout(locktest.Patience))
		must(t, err)
		_, err = c.Acquire(locktest.Context(t), name)
		must(t, c.Close())
		wantErr(t, err, redlock.ErrConfig, phrase)
	}
}

func TestRuleOneServerHasOneVote(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	// The second entry leads to Y at first, and to X once Y is dead.
	moving := redis.NewClient(&redis.Options{Addr: "moving", Dialer: firstAlive(bed.Addrs()[y], bed.Addrs()[x])})
	defer func() { must(t, moving.Close()) }()
	c, err := redlock.New([]redis.UniversalClient{bed.Redis[x], moving, bed.Redis[z]}, redlock.WithNodeTimeout(time.Second))
	must(t, err)
	defer func() { must(t, c.Close()) }()
	locktest.AwaitState(t, c, redlock.Voting, x, y, z)

	bed.Kill(y, z)
	eventually(t, "the list to be refused", func() bool { return errors.Is(refused(t, c, name), redlock.ErrConfig) })
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 1)
	bed.Do(nil, "hset", "redfence:state", "format", 3)
	wantErr(t, refused(t, bed.Open(), name), redlock.ErrConfig, "format 3")
	if fields := bed.Redis[0].HLen(t.Context(), "redfence:state").Val(); fields != 1 {
		t.Fatalf("the state has %d fields", fields)
	}
}

func TestBadRequestNamesTheSettingAndWritesNothing(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 1)
	c := bed.Open()
	big := strings.Repeat("n", 1025)
	for _, bad := range []struct {
		phrase string
		names  []string
		option redlock.LockOption
	}{
		{"TTL is 0s", []string{name}, redlock.WithTTL(0)},
		{"TTL is -1s", []string{name}, redlock.WithTTL(-time.Second)},
		{"TTL is 500µs", []string{name}, redlock.WithTTL(500 * time.Microsecond)},
		{"renew a shorter lease", []string{name}, redlock.WithTTL(maxTTL + 1)},
		{"owner label", []string{name}, redlock.WithOwner(big)},
		{"max hold", []string{name}, redlock.WithMaxHold(-1)},
		{"retry interval", []string{name}, redlock.WithRetryInterval(0)},
		{"0 permits", []string{name}, redlock.WithPermits(0)},
		{"1001 permits", []string{name}, redlock.WithPermits(1001)},
		{"one name", []string{"a", "b"}, redlock.WithPermits(2)},
		{"name is empty", []string{name, ""}, long},
		{"1025 bytes", []string{big}, long},
		{"reserved", []string{"redfence:state"}, long},
		{"0 names", nil, long},
		{"1001 names", make([]string, 1001), redlock.LockOption{}},
	} {
		_, err := c.AcquireAll(locktest.Context(t), bad.names, bad.option)
		wantErr(t, err, redlock.ErrConfig, bad.phrase)
	}
	if keys := bed.Redis[0].DBSize(t.Context()).Val(); keys > 0 {
		t.Fatalf("%d keys were written", keys)
	}
}

func TestBadClientNamesTheSetting(t *testing.T) {
	t.Parallel()
	const addr = "127.0.0.1:1"
	for _, bad := range []struct {
		phrase  string
		masters []string
		option  redlock.Option
	}{
		{phrase: "0 masters"},
		{phrase: "0 masters", masters: []string{" ", ""}},
		{phrase: "16 masters", masters: slices.Repeat([]string{addr}, 16)},
		{phrase: "same server twice", masters: []string{addr, " REDIS://" + addr + "/2\r"}},
		{phrase: "master 2", masters: []string{addr, "127.0.0.1"}},
		{phrase: "hash tag", masters: []string{"redis+cluster://" + addr}},
		{"max TTL", []string{addr}, redlock.WithMaxTTL(0)},
		{"node timeout", []string{addr}, redlock.WithNodeTimeout(-1)},
		{"drift factor", []string{addr}, redlock.WithDriftFactor(math.NaN())},
		{"drift factor", []string{addr}, redlock.WithDriftFactor(1)},
	} {
		_, err := redlock.Open(bad.masters, bad.option)
		wantErr(t, err, redlock.ErrConfig, bad.phrase)
	}
	_, err := redlock.New([]redis.UniversalClient{nil})
	wantErr(t, err, redlock.ErrConfig, "nil")
}

func firstAlive(addrs ...string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
		for _, addr := range addrs {
			if conn, err = (&net.Dialer{}).DialContext(ctx, network, addr); err == nil {
				break
			}
		}
		return conn, err
	}
}

func TestOneStrayMasterDoesNotEndAWaitThroughAnOutage(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	bed.Do([]int{4}, "hset", "redfence:state", "size", 3)
	c := bed.Client()
	comeAndGo(t, c)
	locktest.AwaitState(t, c.Client, redlock.Down, 4)
	c.Links[0].Cut()
	c.Links[1].Cut()
	wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "group of size 3")
}
