// Package locktest sets up this project's own tests of the lock: real masters,
// and clients whose messages a test can hold, drop and repeat.
package locktest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// Patience is how long a test waits for what should happen at once. It is also
// the clients' node timeout, so that a busy machine is not taken for a fault.
const Patience = 30 * time.Second

// A Bed is a group of redis-server processes that ends with its test.
type Bed struct {
	testbed.Group
	Redis []*redis.Client // straight to each master
	t     testing.TB
}

// NewBed starts n empty masters.
func NewBed(t testing.TB, n int, args ...string) *Bed {
	t.Helper()
	group, err := testbed.StartProcesses(n, testbed.Config{Args: args})
	Must(t, err)
	b := &Bed{Group: group, t: t}
	t.Cleanup(func() { Must(t, group.Close()) })
	for i := range group {
		b.Redis = append(b.Redis, b.dial(i))
	}
	return b
}

// WarmBed starts n masters that all vote and have all granted a lock.
func WarmBed(t testing.TB, n int, args ...string) *Bed {
	t.Helper()
	return NewBed(t, n, args...).Warm()
}

// Format1Bed is [WarmBed] in format 1, where a master that restarts sits out.
func Format1Bed(t testing.TB, n int, args ...string) *Bed {
	t.Helper()
	return NewBed(t, n, args...).Warm(redlock.WithFormat1())
}

// Warm has a client start the group, and take and release a lock.
func (b *Bed) Warm(opts ...redlock.Option) *Bed {
	t := b.t
	t.Helper()
	c := b.Open(opts...)
	lease, err := c.TryAcquire(t.Context(), "warm-up", redlock.WithTTL(time.Second))
	for tries := 0; err != nil && tries < 10; tries++ {
		lease, err = c.TryAcquire(t.Context(), "warm-up", redlock.WithTTL(time.Second))
	}
	Must(t, err)
	_ = lease.Release(t.Context()) // it may have run out
	Must(t, c.Close())
	return b
}

func (b *Bed) dial(i int) *redis.Client {
	endpoints, err := endpoint.ParseAll([]string{b.Group[i].Addr()})
	Must(b.t, err)
	client := endpoints[0].NewClient(endpoint.Config{Timeout: Patience}).(*redis.Client)
	b.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Open returns a client from [redlock.Open], which is closed with the test.
func (b *Bed) Open(opts ...redlock.Option) *redlock.Client {
	b.t.Helper()
	c, err := redlock.Open(b.Addrs(), patient(opts)...)
	Must(b.t, err)
	b.closeLater(c)
	return c
}

func patient(opts []redlock.Option) []redlock.Option {
	return append([]redlock.Option{redlock.WithNodeTimeout(Patience)}, opts...)
}

// closeLater brings every master back first, so that Close has nothing to wait for.
func (b *Bed) closeLater(c *redlock.Client) {
	b.t.Cleanup(func() {
		for _, s := range b.Group {
			Must(b.t, errors.Join(s.Resume(), s.Start()))
		}
		Must(b.t, c.Close())
	})
}

// Kill kills masters.
func (b *Bed) Kill(masters ...int) {
	b.t.Helper()
	for _, i := range masters {
		Must(b.t, b.Group[i].Kill())
	}
}

// Restart brings masters back empty.
func (b *Bed) Restart(masters ...int) {
	b.t.Helper()
	for _, i := range masters {
		Must(b.t, errors.Join(b.Group[i].Wipe(), b.Group[i].Start()))
	}
}

// Do runs a command on the given masters, or on all if there are none.
func (b *Bed) Do(masters []int, args ...any) {
	b.t.Helper()
	for i, r := range b.Redis {
		if masters == nil || slices.Contains(masters, i) {
			Must(b.t, r.Do(b.t.Context(), args...).Err())
		}
	}
}

// Raise adds by to the token counter of a name on one master.
func (b *Bed) Raise(i int, name string, by int64) {
	b.t.Helper()
	ctx, state, field := b.t.Context(), wire.StateKey(""), strconv.Itoa(wire.Counter(name))
	floor, _ := b.Redis[i].HGet(ctx, state, "floor").Int64()
	counter, _ := b.Redis[i].HGet(ctx, state, field).Int64()
	Must(b.t, b.Redis[i].HSet(ctx, state, field, max(floor, counter)+by).Err())
}

const elapse = `
for _, key in ipairs(redis.call('KEYS', '*')) do
  local left = redis.call('PTTL', key)
  if left >= 0 then redis.call('PEXPIRE', key, left - ARGV[1]) end
end
for _, field in ipairs({'since', 'mature', 'keep'}) do
  if redis.call('HEXISTS', KEYS[1], field) == 1 then
    redis.call('HINCRBY', KEYS[1], field, -1000 * ARGV[1])
  end
end
return 0`

// Elapse ages every master's keys and sit-out by d. Tests can then use long
// TTLs, which no pause of a busy machine uses up, and still not wait for them.
func (b *Bed) Elapse(d time.Duration) {
	b.t.Helper()
	b.Do(nil, "eval", elapse, 1, wire.StateKey(""), d.Milliseconds())
}

// Locks returns the keys on a master that are not the library's own.
func (b *Bed) Locks(i int) []string {
	b.t.Helper()
	keys, err := b.Redis[i].Keys(b.t.Context(), "*").Result()
	Must(b.t, err)
	return slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, wire.Reserved) })
}

// Holding returns how many masters have a key.
func (b *Bed) Holding(key string) int {
	n := 0
	for _, r := range b.Redis {
		n += int(r.Exists(b.t.Context(), key).Val())
	}
	return n
}

// AwaitHolding waits until exactly n masters have a key.
func (b *Bed) AwaitHolding(key string, n int) {
	b.t.Helper()
	Eventually(b.t, strconv.Itoa(n)+" masters to have "+key, func() bool { return b.Holding(key) == n })
}

// AwaitWaiters waits until every master has n tickets in a name's queue.
func (b *Bed) AwaitWaiters(name string, n int) {
	b.t.Helper()
	Eventually(b.t, strconv.Itoa(n)+" waiters for "+name, func() bool {
		return !slices.ContainsFunc(b.Redis, func(r *redis.Client) bool {
			return r.ZLexCount(b.t.Context(), wire.Reserved+"queue:"+name, "(!", "+").Val() != int64(n)
		})
	})
}

// Context returns a context that ends after [Patience], so that a hang fails
// its own test.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}
