// Package redisfence reads and writes data in Redis behind a fencing token.
//
// It is for a Redis that holds your data: one server, a Sentinel group or a
// cluster. Each resource has a fence there, a small hash with no TTL whose name
// starts with "redfence:fence:". A fence is as durable as the data beside it,
// and an allkeys-* eviction policy can remove it.
package redisfence

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/fencing"
)

var (
	get = NewScript(`return redis.call('GET', KEYS[1])`)
	set = NewScript(`return redis.call('SET', KEYS[1], ARGV[1])`)
)

// A Guard fences the data of one Redis. It is safe for concurrent use.
//
// A call runs at most once, whatever retries the client is set up for. After a
// network error or a timeout it may or may not have run.
type Guard struct{ client redis.UniversalClient }

// New returns a guard that uses client, and never closes or changes it.
func New(client redis.UniversalClient) *Guard { return &Guard{client: client} }

// Get records token for key and returns the key's value, or returns
// [fencing.ErrStale]. If the key is missing, the token is recorded all the same
// and the error is [redis.Nil].
func (g *Guard) Get(ctx context.Context, key string, token fencing.Token) ([]byte, error) {
	return valueOf(g.Do(ctx, key, token, get, []string{key}))
}

// GetShared is [Guard.Get] for a holder of a shared lock. Only a later exclusive
// access makes token stale.
func (g *Guard) GetShared(ctx context.Context, key string, token fencing.Token) ([]byte, error) {
	return valueOf(g.DoShared(ctx, key, token, get, []string{key}))
}

func valueOf(cmd *redis.Cmd) ([]byte, error) {
	value, err := cmd.Text()
	if err != nil {
		return nil, err
	}
	return []byte(value), nil
}

// Set records token for key and sets the key to value, with no TTL, or returns
// [fencing.ErrStale].
func (g *Guard) Set(ctx context.Context, key string, token fencing.Token, value []byte) error {
	return g.Do(ctx, key, token, set, []string{key}, value).Err()
}

// Do records token for resource and runs script with keys and args. The result
// holds the script's reply, or [fencing.ErrStale] if it did not run. Redis rolls
// nothing back, so the token stays recorded if the script fails.
//
// [Guard.Get] and [Guard.Set] use the key as the resource. On a cluster, keys
// have to be in the slot of a key named resource: give them one hash tag.
func (g *Guard) Do(ctx context.Context, resource string, token fencing.Token, script *Script, keys []string, args ...any) *redis.Cmd {
	return g.do(ctx, resource, token, "exclusive", script, keys, args)
}

// DoShared is [Guard.Do] for a holder of a shared lock. Only a later exclusive
// access makes token stale. The script must not change the resource, and nothing
// checks that.
func (g *Guard) DoShared(ctx context.Context, resource string, token fencing.Token, script *Script, keys []string, args ...any) *redis.Cmd {
	return g.do(ctx, resource, token, "shared", script, keys, args)
}

func (g *Guard) do(ctx context.Context, resource string, token fencing.Token, access string, script *Script, keys []string, args []any) *redis.Cmd {
	if err := cmp.Or(fencing.Check(resource, token, 0), checkKeys(keys), ctx.Err()); err != nil {
		cmd := redis.NewCmd(ctx)
		cmd.SetErr(err)
		return cmd
	}
	fence := fenceKey(resource)
	operands := []any{len(keys) + 1}
	for _, key := range keys {
		operands = append(operands, key)
	}
	operands = append(append(append(operands, fence), args...), token.String(), access)

	cmd := g.sendOnce(ctx, "evalsha", script.hash, operands)
	if redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") {
		cmd = g.sendOnce(ctx, "eval", script.source, operands)
	}
	switch err := cmd.Err(); {
	case redis.HasErrorPrefix(err, "REDFENCE_STALE "):
		_, digits, _ := strings.Cut(err.Error(), "REDFENCE_STALE ")
		if highest, err := fencing.ParseToken(digits); err == nil {
			cmd.SetErr(&fencing.StaleError{Resource: resource, Token: token, Highest: highest})
		}
	case redis.HasErrorPrefix(err, "REDFENCE_CORRUPT "):
		cmd.SetErr(fmt.Errorf("redisfence: %w: key %q is not a fence of format 1 or 2", fencing.ErrCorrupt, fence))
	}
	return cmd
}

func checkKeys(keys []string) error {
	for _, key := range keys {
		if strings.HasPrefix(key, keyPrefix) {
			return fmt.Errorf("redisfence: key %q: names that start with %s are kept for fences", key, keyPrefix)
		}
	}
	return nil
}

func (g *Guard) sendOnce(ctx context.Context, verb, script string, operands []any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, append([]any{verb, script}, operands...)...)
	cmd.SetFirstKeyPos(3)
	cmd.SetErr(g.client.Process(ctx, once{cmd}))
	return cmd
}

// once keeps go-redis from sending a command again after a lost reply. A second
// run would repeat the script's writes, or report as stale a write that the
// first run had made.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }
