package protocol_test

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/wire"
)

// The masters. A history of three has the first three.
const (
	X protocol.Set = 1 << iota
	Y
	Z
	U
	V
	all = X | Y | Z | U | V
)

// The history tells the time, so TTLs can be too long for a busy machine to use up.
const (
	short  = 10 * time.Minute
	midway = 20 * time.Minute // a short lease is over, and a long one is not
	long   = 50 * time.Minute
	maxTTL = time.Hour
)

const name = "job"

// servers serve one history after another.
var servers testbed.Group

func TestMain(m *testing.M) {
	var err error
	if servers, err = testbed.StartProcesses(5, testbed.Config{}); err == nil {
		m.Run()
		err = servers.Close()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A history is a group of real masters, and clients that a test drives by hand.
// After each event it checks that no two leases conflict and that tokens rise.
type history struct {
	t       *testing.T
	trusted bool // persistence
	format1 bool

	masters []*redis.Client
	now     time.Time
	claimed [5]time.Time
	random  *rand.Rand
	grants  []*lease
	helper  *actor // does the catch-ups, and takes no lock
}

// begin returns n masters that all vote and have all granted a lock.
func begin(t *testing.T, n int, options ...func(*history)) *history {
	h := &history{t: t, now: time.Now(), random: rand.New(rand.NewPCG(1, 2))}
	for _, option := range options {
		option(h)
	}
	for _, s := range servers[:n] {
		client := redis.NewClient(&redis.Options{Addr: s.Addr(), Protocol: 2, ReadTimeout: time.Minute})
		t.Cleanup(func() { _ = client.Close() })
		h.masters = append(h.masters, client)
	}
	h.restart(all)
	h.actor("founder").gets(lock(short, "first"), all).release(all)
	h.helper = h.actor("helper")
	return h
}

func (h *history) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func index(master protocol.Set) int { return bits.TrailingZeros32(uint32(master)) }

func (h *history) redis(master protocol.Set) *redis.Client { return h.masters[index(master)] }

// do runs a command on some masters.
func (h *history) do(on protocol.Set, args ...any) {
	h.t.Helper()
	for i, m := range h.masters {
		if on.Has(i) {
			h.must(m.Do(h.t.Context(), args...).Err())
		}
	}
}

// restart has masters lose all their data. The process stays, which is quicker.
func (h *history) restart(masters protocol.Set) { h.do(masters, "flushall") }

// replaceProcess is a real restart, after which SCAN has another order.
func (h *history) replaceProcess(master protocol.Set, keepData bool) {
	s := servers[index(master)]
	if keepData {
		h.do(master, "save")
		h.must(errors.Join(s.Kill(), s.Start()))
	} else {
		h.must(errors.Join(s.Wipe(), s.Start()))
	}
}

// snapshot returns a restart with the data that the master has now.
func (h *history) snapshot(master protocol.Set) (restart func()) {
	ctx, m := h.t.Context(), h.redis(master)
	var restores [][]any
	for _, key := range m.Keys(ctx, "*").Val() {
		restores = append(restores, []any{"restore", key, max(0, m.PTTL(ctx, key).Val().Milliseconds()), m.Dump(ctx, key).Val()})
	}
	return func() {
		h.restart(master)
		for _, restore := range restores {
			h.do(master, restore...)
		}
		h.do(master, "hset", wire.StateKey(""), "run_id", "earlier", "seen", "earlier")
	}
}

const ageScript = `
for _, key in ipairs(redis.call('KEYS', '*')) do
  if type(redis.pcall('HGET', key, 'redfence:readers')) == 'string' then
    local fields = redis.call('HGETALL', key)
    for i = 1, #fields, 2 do
      local expiry, rest = string.match(fields[i + 1], '^(%d+)(.*)')
      redis.call('HSET', key, fields[i], string.format('%.0f', expiry - ARGV[1]) .. rest)
    end
  end
  local left = redis.call('PTTL', key)
  if left >= 0 then redis.call('PEXPIRE', key, left - ARGV[1]) end
end
for _, field in ipairs({'since', 'mature', 'keep'}) do
  if redis.call('HEXISTS', KEYS[1], field) == 1 then
    redis.call('HINCRBY', KEYS[1], field, -1000 * ARGV[1])
  end
end
return 0`

// pause lets a moment pass, which matters to clients and claims only. No client's timer fires.
func (h *history) pause(d time.Duration) { h.now = h.now.Add(d) }

// elapse also ages keys and sit-outs. That gives a sit-out another since.
func (h *history) elapse(d time.Duration) {
	h.pause(d)
	h.do(all, "eval", ageScript, 1, wire.StateKey(""), d.Milliseconds())
}

// raise puts a master's counter ahead, as attempts that failed there would.
func (h *history) raise(master protocol.Set, by int64) {
	floor, err := h.redis(master).HGet(h.t.Context(), wire.StateKey(""), "floor").Int64()
	h.must(err)
	h.do(master, "hset", wire.StateKey(""), strconv.Itoa(wire.Counter(name)), floor+by)
}

func (h *history) field(master protocol.Set, field string) string {
	return h.redis(master).HGet(h.t.Context(), wire.StateKey(""), field).Val()
}

func (h *history) votes(master protocol.Set) bool {
	return h.field(master, "floor") != "" && h.field(master, "since") == ""
}

// onX returns how many of the keys X has.
func (h *history) onX(keys ...string) int {
	n, err := h.redis(X).Exists(h.t.Context(), keys...).Result()
	h.must(err)
	return int(n)
}

// catchUp has the helper bring a master back, or finish doing so.
func (h *history) catchUp(master protocol.Set) {
	h.t.Helper()
	h.helper.hears(master).settle(anything)
	if !h.votes(master) {
		h.t.Fatal("the master still sits out")
	}
}

// catchUpUntil has the helper start on X, while some of its requests are held.
func (h *history) catchUpUntil(held pick) { h.helper.hears(X).run(not(held)) }

const ageClaimScript = `
local t = redis.call('TIME')
return redis.call('HSET', KEYS[1], 'claimed', t[1] * 1000000 + t[2] - ARGV[1])`

// call runs the lock's script. A claim is as old as the history says, however slow the machine is.
func (h *history) call(master int, kind wire.Kind, args []any) (any, error) {
	ctx, m := h.t.Context(), h.masters[master]
	if kind != wire.KindClaim {
		reply, err := m.Do(ctx, args...).Result()
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			return m.Do(ctx, wire.WithSource(args)...).Result()
		}
		return reply, err
	}
	both := m.TxPipeline()
	both.Eval(ctx, ageClaimScript, []string{wire.StateKey("")}, min(h.now.Sub(h.claimed[master]), time.Hour).Microseconds())
	reply := both.Do(ctx, wire.WithSource(args)...)
	_, err := both.Exec(ctx)
	return reply.Val(), err
}

// granted checks a new lease against all earlier ones.
func (h *history) granted(l *lease) {
	h.t.Helper()
	for _, earlier := range h.grants {
		switch {
		case l.Shared && earlier.Shared || !slices.ContainsFunc(l.Names, func(n string) bool { return slices.Contains(earlier.Names, n) }):
		case earlier.valid():
			h.t.Fatalf("two holders: %s and %s", earlier.Owner, l.Owner)
		case l.Token <= earlier.Token:
			h.t.Fatalf("%s got token %d after %s got %d", l.Owner, l.Token, earlier.Owner, earlier.Token)
		}
	}
	h.grants = append(h.grants, l)
}
