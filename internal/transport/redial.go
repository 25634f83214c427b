package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/wire"
)

// A brokenError means that a connection ended before its reply.
type brokenError struct{ cause error }

func (e *brokenError) Error() string { return "the connection was closed: " + e.cause.Error() }
func (e *brokenError) Unwrap() error { return e.cause }

func isBroken(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return (op.Op == "read" || op.Op == "write") && !op.Timeout()
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok { // go-redis unwraps the errors of its handshake
		return slices.Contains([]string{"read", "write", "wsarecv", "wsasend"}, call.Syscall)
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, net.ErrClosed)
}

// node returns the client of the one server that has our keys, or nil.
func (m *Master) node(ctx context.Context) *redis.Client {
	if cluster, ok := m.client.(*redis.ClusterClient); ok {
		node, _ := cluster.MasterForKey(ctx, wire.StateKey(m.config.Prefix)) // the next call says why not
		return node
	}
	node, _ := m.client.(*redis.Client)
	return node
}

// unsendable is an argument that fails its command before anything is written.
type unsendable struct{}

func (unsendable) MarshalBinary() ([]byte, error) {
	return nil, errors.New("redfence drops an idle connection, since another to this server has failed")
}

// dropIdle closes the connections that wait in the pool. go-redis has no call
// for that, but drops each connection on which it has failed to write a command.
func (m *Master) dropIdle(ctx context.Context) {
	node := m.node(ctx)
	if node == nil {
		return
	}
	for left := node.PoolStats().IdleConns; left > 0 && node.PoolStats().IdleConns > 0 && ctx.Err() == nil; left-- {
		_ = node.Process(ctx, once{redis.NewCmd(ctx, "ping", unsendable{})})
	}
}

// proofs is how often in a row a server has to answer PING and hang up on HELLO,
// so that a link that breaks at random is not taken for a proxy.
const proofs = 5

// Diagnose is [Explain] for a server that has never served the client. If that
// has hung up, it asks why. node may be nil.
func Diagnose(ctx context.Context, node *redis.Client, err error, timeout time.Duration) error {
	if node == nil || !isBroken(err) {
		return Explain(err, timeout)
	}
	for range proofs {
		if words := greet(ctx, node.Options()); !errors.Is(words, wire.ErrDropsCommands) {
			return cmp.Or(words, Explain(err, timeout))
		}
	}
	return wire.ErrDropsCommands
}

// greet finds out why a server closes new connections, and returns nil if it
// does not or will not say. go-redis loses the last words of one that is full
// or protected, and a proxy that drops commands has none.
func greet(ctx context.Context, o *redis.Options) error {
	conn, err := o.Dialer(ctx, o.Network, o.Addr)
	if err != nil {
		return nil // the next call meets it too
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	replies := bufio.NewReader(conn)
	ask := func(command string) (string, error) {
		_, _ = io.WriteString(conn, command) // last words can be read even if this fails
		line, err := replies.ReadSlice('\n')
		return strings.TrimSpace(string(line)), err
	}

	pong, err := ask("*1\r\n$4\r\nPING\r\n")
	if err != nil {
		return nil // it has nothing to say
	}
	if _, err = ask("*2\r\n$5\r\nHELLO\r\n$1\r\n2\r\n"); !isBroken(err) || ctx.Err() != nil {
		return nil
	}
	if words, ok := strings.CutPrefix(pong, "-"); ok && !strings.HasPrefix(words, "NOAUTH") {
		return wire.ServerError(words)
	}
	return wire.ErrDropsCommands
}
