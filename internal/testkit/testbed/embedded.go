package testbed

import (
	"crypto/rand"
	"errors"
	"sync"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// Embedded is a [Server] inside this process, for machines with no
// redis-server. It stores nothing, so every start is an empty one. Its Lua
// differs from Redis's (large numbers, for one), so it is no evidence.
type Embedded struct {
	port *Port

	mu     sync.Mutex
	redis  *miniredis.Miniredis // nil while the server is down
	thawed chan struct{}        // nil unless the server is paused
}

// NewEmbedded prepares a server, without starting it. Port zero picks a free one.
func NewEmbedded(number int) (*Embedded, error) {
	port, err := takePort(number)
	if err != nil {
		return nil, err
	}
	return &Embedded{port: port}, nil
}

// Addr implements [Server].
func (e *Embedded) Addr() string { return e.port.Addr() }

// Start implements [Server].
func (e *Embedded) Start() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.redis != nil {
		return nil
	}
	m := miniredis.NewMiniRedis()
	m.ClockTTL(true)
	// A server that is not yet running takes a hook only through SetError.
	// It keeps clients out until the real hook replaces it.
	m.SetError("LOADING the server is starting")
	if err := m.StartAddr(e.Addr()); err != nil {
		return err
	}
	id := (rand.Text() + rand.Text())[:40]
	info := "# Server\r\nrun_id:" + id + "\r\nrole:master\r\nmaster_replid:" + id + "\r\n"
	m.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
		e.awaitThaw()
		if command == "INFO" {
			peer.WriteBulk(info)
		}
		return command == "INFO"
	})
	e.redis = m
	return nil
}

func (e *Embedded) awaitThaw() {
	e.mu.Lock()
	thawed := e.thawed
	e.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
}

// Kill implements [Server].
func (e *Embedded) Kill() error {
	e.mu.Lock()
	m := e.redis
	e.redis = nil
	e.thaw()
	e.mu.Unlock()
	if m != nil {
		m.Close()
	}
	return nil
}

// Wipe implements [Server].
func (e *Embedded) Wipe() error { return e.Kill() }

// Pause implements [Server].
func (e *Embedded) Pause() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.redis != nil && e.thawed == nil {
		e.thawed = make(chan struct{})
	}
	return nil
}

// Resume implements [Server].
func (e *Embedded) Resume() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.thaw()
	return nil
}

func (e *Embedded) thaw() {
	if e.thawed != nil {
		close(e.thawed)
		e.thawed = nil
	}
}

// Close implements [Server].
func (e *Embedded) Close() error { return errors.Join(e.Kill(), e.port.Close()) }
