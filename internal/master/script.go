package master

import (
	"context"
	"embed"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// The files make one script, so that a batch can mix all operations.
var (
	scriptSource = joinLua("state", "queue", "lock", "rejoin", "batch")
	scriptHash   = redis.NewScript(scriptSource).Hash()
)

func joinLua(names ...string) string {
	var source strings.Builder
	for _, name := range names {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source.Write(text)
	}
	return source.String()
}

// once keeps go-redis from running a command again after a lost reply. The
// protocol would bear it, but a failing master must be noticed at once.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// runScript sends ops as one script call, and returns the master's state and
// one raw answer for each.
func (m *Master) runScript(ctx context.Context, ops []*Op) (*State, []any, error) {
	size := 2 + len(m.scriptHead)
	for _, op := range ops {
		size += len(op.args)
	}
	args := append(make([]any, 0, size), "evalsha", scriptHash)
	args = append(args, m.scriptHead...)
	for _, op := range ops {
		args = append(args, op.args...)
	}
	raw, err := m.process(ctx, args)
	if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
		raw, err = m.process(ctx, append([]any{"eval", scriptSource}, args[2:]...))
	}
	if err != nil {
		return nil, nil, Explain(err, m.config.Timeout)
	}
	state, err := decodeState(raw, len(ops))
	if err != nil {
		return nil, nil, err
	}
	return state, raw[headerLen:], nil
}

func (m *Master) process(ctx context.Context, args []any) ([]any, error) {
	cmd := redis.NewCmd(ctx, args...)
	if err := m.client.Process(ctx, once{cmd}); err != nil {
		return nil, err
	}
	return cmd.Slice()
}
