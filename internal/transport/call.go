package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/wire"
)

// once keeps go-redis from running a command again after a lost reply. The
// protocol would bear it, but a failing master must be noticed at once.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// runScript sends a batch as one script call, and returns the master's state
// and its answer to each request.
func (m *Master) runScript(ctx context.Context, b *wire.Batch) (*wire.State, []wire.Answer, error) {
	args := b.Encode(m.head)
	raw, err := m.process(ctx, args)
	if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
		raw, err = m.process(ctx, wire.WithSource(args))
	}
	if err != nil {
		return nil, nil, Explain(err, m.config.Timeout)
	}
	return b.Decode(raw)
}

func (m *Master) process(ctx context.Context, args []any) (any, error) {
	cmd := redis.NewCmd(ctx, args...)
	err := m.client.Process(ctx, once{cmd})
	if cluster, ok := m.client.(*redis.ClusterClient); ok && err != nil && !wire.Is[redis.Error](err) {
		cluster.ReloadState(m.ctx) // or a failover would go unnoticed for a minute
	}
	return cmd.Val(), err
}

// Explain turns a failed call's error into a short cause with no password.
func Explain(err error, timeout time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("no answer within %v", timeout)
	}
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return wire.ServerError(reply.Error())
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err // the caller adds the address
	}
	return err
}
