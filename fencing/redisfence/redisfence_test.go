package redisfence_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/redisfence"
)

// startWith starts a server that holds a fixture.
func startWith(t *testing.T, fixture string) *redis.Client {
	client := startServer(t)
	text, err := os.ReadFile(fixture)
	must(t, err)
	var commands [][]any
	must(t, json.Unmarshal(text, &commands))
	for _, command := range commands {
		must(t, client.Do(t.Context(), command...).Err())
	}
	return client
}

func TestFormat1(t *testing.T) {
	t.Parallel()
	client := startWith(t, "testdata/format1.json")
	for _, name := range []string{"report", "order:{7}:total", "odd}name"} {
		key(t, client, name).Fixture()
	}
}

func TestFormat2(t *testing.T) {
	t.Parallel()
	key(t, startWith(t, "testdata/format2.json"), "report").SharedFixture()
}

func TestBesideRelease1(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	old, err := os.ReadFile("testdata/release1/fence.lua")
	must(t, err)
	script := "local function script(KEYS, ARGV) return redis.call('SET', KEYS[1], ARGV[1]) end\n" + string(old)
	key(t, client, "k").BesideRelease1(func(token fencing.Token, value string) error {
		err := client.Eval(t.Context(), script, []string{"k", "redfence:fence:{k}:k"}, value, token.String()).Err()
		switch {
		case redis.HasErrorPrefix(err, "REDFENCE_STALE"):
			return fencing.ErrStale
		case redis.HasErrorPrefix(err, "REDFENCE_CORRUPT"):
			return fencing.ErrCorrupt
		}
		return err
	})
}

func TestCorruptFenceIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	const fence = "redfence:fence:{k}:k"
	damage := [][]any{
		{"SET", fence, "5"},
		{"HSET", fence, "token", "5"},
		{"HSET", fence, "format", "1"},
		{"HSET", fence, "format", "2", "token", "5"},
		{"HSET", fence, "format", "2", "written", "5"},
		{"HSET", fence, "format", "3", "token", "5", "written", "4"},
	}
	for _, written := range []string{"", "5", "6", "-1", "04", "x"} {
		damage = append(damage, []any{"HSET", fence, "format", "2", "token", "5", "written", written})
	}
	for _, token := range []string{"", "0", "-5", "05", "5 ", "1.8e+15", "9223372036854775808"} {
		damage = append(damage, []any{"HSET", fence, "format", "1", "token", token})
	}
	for _, command := range damage {
		must(t, client.FlushAll(ctx).Err())
		must(t, client.Do(ctx, command...).Err())
		before := client.Dump(ctx, fence).Val()
		key(t, client, "k").Fails(ctx, 99, fencing.ErrCorrupt)
		if client.Dump(ctx, fence).Val() != before || client.DBSize(ctx).Val() != 1 {
			t.Errorf("after %q, a refused call wrote", command)
		}
	}
}

func TestFencesCannotBeWrittenAsData(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	r := key(t, client, "k")
	r.Accepts(5, "value")
	if err := redisfence.New(client).Set(t.Context(), "redfence:fence:{k}:k", 1, nil); err == nil {
		t.Error("a fence was overwritten")
	}
	r.Refuses(4, 5)
}

func TestScriptsBehaveAsUnderEval(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	keys, args := []string{"a", "b"}, []any{"x\x00'", 7}
	for _, source := range []string{
		``,
		`return {#KEYS, #ARGV, KEYS, ARGV}`,
		`return redis.call('GET', 'missing')`,
		`return redis.status_reply('FINE') -- a last line with no end`,
		`return redis.error_reply('MINE went wrong')`,
		`local token, fence, script = 1, 2, 3 return token + fence + script`,
		"#!lua\r\nreturn 1",
	} {
		want := client.Eval(ctx, source, keys, args...)
		if want.Err() != nil && strings.HasPrefix(source, "#!") { // Redis 6.2 has no such line
			continue
		}
		guard, script := redisfence.New(client), redisfence.NewScript(source)
		for _, got := range []*redis.Cmd{guard.Do(ctx, "r", 1, script, keys, args...), guard.DoShared(ctx, "r", 1, script, keys, args...)} {
			if fmt.Sprint(got.Result()) != fmt.Sprint(want.Result()) {
				t.Errorf("%q gave %v, %v; EVAL gives %v, %v", source, got.Val(), got.Err(), want.Val(), want.Err())
			}
		}
	}
}

func TestFailedScriptKeepsTheTokenAndItsLineNumber(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	err := redisfence.New(client).Do(t.Context(), "r", 5, redisfence.NewScript("local a\n\nerror('oops')"), nil).Err()
	if err == nil || !strings.Contains(err.Error(), "user_script:3: oops") {
		t.Errorf("got %v, want the error of line 3", err)
	}
	key(t, client, "r").Refuses(4, 5)
}

// lossyConn loses the next reply once lose is set.
type lossyConn struct {
	net.Conn
	lose *atomic.Bool
}

func (c lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.lose.Swap(false) {
		return 0, io.EOF
	}
	return n, err
}

func TestLostReplyDoesNotRunAScriptTwice(t *testing.T) {
	t.Parallel()
	ctx, direct := t.Context(), startServer(t)
	var lose atomic.Bool
	client := redis.NewClient(&redis.Options{
		Addr: direct.Options().Addr, MaxRetries: 3, ReadTimeout: patience, Protocol: 2,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return lossyConn{conn, &lose}, err
		},
	})
	defer func() { must(t, client.Close()) }()
	guard, count := redisfence.New(client), redisfence.NewScript(`return redis.call('INCR', KEYS[1])`)

	must(t, guard.Do(ctx, "n", 1, count, []string{"n"}).Err())
	lose.Store(true)
	if err := guard.Do(ctx, "n", 1, count, []string{"n"}).Err(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the network's error", err)
	}
	key(t, direct, "n").Holds(1, "2")
}

func TestFenceNeverExpires(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), startServer(t)
	r := key(t, client, "k")
	r.Accepts(5, "value")
	must(t, client.Del(ctx, "k").Err())
	must(t, client.ScriptFlush(ctx).Err())
	r.Refuses(4, 5)
	if ttl := client.TTL(ctx, "redfence:fence:{k}:k").Val(); ttl != -1 {
		t.Errorf("the fence has TTL %v", ttl)
	}
}
