package master

import (
	"context"
	"embed"

	"github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// The files make one script, so that a batch can mix all operations. Lua builds
// every function anew on each call, so the rarer ones wait inside rest.
var (
	scriptSource = lua("state") + lua("alone") + lua("lock") + `
function rest()
` + lua("queue") + lua("held") + lua("rejoin") + `
  local defined = {refusal = refusal, leave = leave, wake = wake}
  function rest() return defined end
  return defined
end
` + lua("batch")
	scriptHash = redis.NewScript(scriptSource).Hash()
)

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// once keeps go-redis from running a command again after a lost reply. The
// protocol would bear it, but a failing master must be noticed at once.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// runScript sends a batch as one script call, and returns the master's state
// and its answer to each operation.
func (m *Master) runScript(ctx context.Context, b *batch) (*State, []answer, error) {
	b.arrange(m.bit())
	args := b.encode(m.scriptHead)
	raw, err := m.process(ctx, args)
	if err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
		raw, err = m.process(ctx, append([]any{"eval", scriptSource}, args[2:]...))
	}
	if err != nil {
		return nil, nil, Explain(err, m.config.Timeout)
	}
	return b.decode(raw)
}

func (m *Master) process(ctx context.Context, args []any) (any, error) {
	cmd := redis.NewCmd(ctx, args...)
	err := m.client.Process(ctx, once{cmd})
	if cluster, ok := m.client.(*redis.ClusterClient); ok && err != nil && !Is[redis.Error](err) {
		cluster.ReloadState(m.ctx) // or a failover would go unnoticed for a minute
	}
	return cmd.Val(), err
}
