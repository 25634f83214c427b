package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/wire"
)

// once keeps go-redis from running a command again after a lost reply. The
// answer to a repeated request means less, so only the outbox repeats one.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// runScript sends a batch as one script call, and returns the master's state
// and its answer to each request.
func (m *Master) runScript(ctx context.Context, f *flight) (_ *wire.State, _ []wire.Answer, err error) {
	defer survive(&err)
	if f.redial {
		m.dropIdle(ctx)
	}
	args := f.Encode(m.head)
	raw, err := m.process(ctx, args)
	if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
		raw, err = m.process(ctx, wire.WithSource(args))
	}
	if err != nil {
		return nil, nil, m.cause(ctx, err, f.known)
	}
	state, answers, err := f.Decode(raw)
	for _, a := range answers {
		if a.Reply.Err != nil && errors.Is(a.Reply.Err, wire.ErrWrongServer) {
			return nil, nil, a.Reply.Err // the script caught it, so go-redis would keep the connection
		}
	}
	return state, answers, err
}

// cause explains a failed call. known says that the master has answered before.
func (m *Master) cause(ctx context.Context, err error, known bool) error {
	var node *redis.Client
	if isBroken(err) {
		node = m.node(ctx)
	}
	if !known {
		return Diagnose(ctx, node, err, m.config.Timeout)
	}
	if node != nil {
		// A server that has run our script is no proxy that drops it.
		if words := greet(ctx, node.Options()); words != nil && !errors.Is(words, wire.ErrDropsCommands) {
			return wire.AfterEntry(words)
		}
	}
	return wire.AfterEntry(Explain(err, m.config.Timeout))
}

// survive turns into an error the panic with which go-redis meets some malformed replies.
func survive(err *error) {
	switch failure := recover().(type) {
	case nil:
	case runtime.Error:
		*err = fmt.Errorf("sent a reply that cannot be read: %w", failure)
	default:
		panic(failure)
	}
}

func (m *Master) process(ctx context.Context, args []any) (any, error) {
	cmd := redis.NewCmd(ctx, args...)
	err := m.client.Process(ctx, once{cmd})
	if cluster, ok := m.client.(*redis.ClusterClient); ok && err != nil && !wire.Is[redis.Error](err) {
		cluster.ReloadState(m.ctx) // or a failover would go unnoticed for a minute
	}
	return cmd.Val(), err
}

// A silenceError means that a master did not answer in time.
type silenceError struct{ timeout time.Duration }

func (e *silenceError) Error() string { return fmt.Sprintf("no answer within %v", e.timeout) }

// Explain turns a failed call's error into a short cause with no password.
func Explain(err error, timeout time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return &silenceError{timeout}
	}
	if reply, ok := errors.AsType[redis.Error](err); ok {
		return wire.ServerError(reply.Error())
	}
	broken := isBroken(err)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // the caller adds the address
	}
	if broken {
		return &brokenError{err}
	}
	if strings.HasPrefix(err.Error(), "redis: invalid reply") { // which quotes all of it
		return errors.New(wire.Printable(err.Error()))
	}
	return err
}
