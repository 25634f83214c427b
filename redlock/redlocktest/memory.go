package redlocktest

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
)

// patience is the node timeout. A master in memory is only ever slow, never down.
const patience = time.Minute

var errScriptOnly = errors.New("a master in memory only runs the lock's script")

// A memory is a master that answers a go-redis client from a hook, with no connection.
type memory struct {
	client *redis.Client

	mu     sync.Mutex
	vm     *master.VM
	master master.Master
}

func newMemory() (*memory, error) {
	vm, err := master.NewVM(wire.Script)
	if err != nil {
		return nil, err
	}
	m := &memory{vm: vm, master: master.Master{Now: time.Now().UnixMicro(), PageSize: 100}}
	m.master.Start(1, master.Snapshot{})
	m.client = redis.NewClient(&redis.Options{
		Addr: "memory", Protocol: 2, ReadTimeout: patience,
		// With these left to it, go-redis would look the address up.
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled, EndpointType: maintnotifications.EndpointTypeNone},
		Dialer:                   func(context.Context, string, string) (net.Conn, error) { return nil, errScriptOnly },
	})
	m.client.AddHook(m)
	return m, nil
}

// setNextToken is for a master whose only lock so far was on name.
func (m *memory) setNextToken(name string, token fencing.Token) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.master.Damage(wire.StateKey(""), strconv.Itoa(wire.Counter(name)), "")
	m.master.Damage(wire.StateKey(""), "floor", (token - 1).String())
}

func (m *memory) dropLocks() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range m.master.Keys() {
		if key != wire.StateKey("") {
			m.master.Delete(key)
		}
	}
}

// ProcessHook implements [redis.Hook].
func (m *memory) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(_ context.Context, cmd redis.Cmder) error {
		result, ok := cmd.(interface{ SetVal(any) })
		if !ok || cmd.Name() != "evalsha" {
			return errScriptOnly
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.master.Now = time.Now().UnixMicro()
		reply, err := m.vm.Eval(&m.master, cmd.Args())
		result.SetVal(reply)
		return err
	}
}

// DialHook implements [redis.Hook].
func (m *memory) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessPipelineHook implements [redis.Hook].
func (m *memory) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
