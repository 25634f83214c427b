// Package master is an in-memory stand-in for redis-server that runs the lock's
// Lua. It has no clock, no socket and no randomness of its own, so the same
// calls always get the same replies.
package master

import (
	"maps"
	"slices"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// A Master is one server and its data.
type Master struct {
	// Now is the wall clock, in microseconds. The caller sets it before each use.
	Now int64
	// PageSize is how many keys or fields one page of a scan looks at. Like the
	// real server, this one takes COUNT as no more than a hint.
	PageSize int
	// Publish takes each published message, and reports whether anyone listens. It may be nil.
	Publish func(channel, message string) bool
	// MaxMemory is what INFO reports, in bytes. With a limit, the policy is volatile-lru.
	MaxMemory int64

	keys map[string]*entry
	process
}

// A process is what a restart forgets.
type process struct {
	id              uint64 // also decides the order of scans
	started         int64
	replID, replID2 uint64
	replica         bool
	replicaOfs      int
	evicted         int
	info            infoCache
}

// An entry is one key. Its texts are kept as Lua takes them.
type entry struct {
	kind    kind
	text    lua.LValue
	items   []item // a hash's fields, or a sorted set's members in order
	expires int64  // in milliseconds, or 0
}

type item struct {
	name  string
	value lua.LValue
	score float64
}

type kind string

const (
	kindString kind = "string"
	kindHash   kind = "hash"
	kindZSet   kind = "zset"
)

// A Snapshot is a master's data at one moment. The zero one is empty.
type Snapshot struct{ keys map[string]*entry }

// Start begins a new process with the data of a snapshot. No two processes may have the same id.
func (m *Master) Start(id uint64, data Snapshot) {
	m.process = process{id: id, started: m.Now, replID: id + 1}
	m.keys = clone(data.keys)
}

// Snapshot copies the data.
func (m *Master) Snapshot() Snapshot {
	m.Keys() // drops what has expired
	return Snapshot{clone(m.keys)}
}

func clone(keys map[string]*entry) map[string]*entry {
	copies := make(map[string]*entry, len(keys))
	for key, e := range keys {
		copies[key] = &entry{e.kind, e.text, slices.Clone(e.items), e.expires}
	}
	return copies
}

// Flush is FLUSHALL.
func (m *Master) Flush() { clear(m.keys) }

// Demote is REPLICAOF: the process takes another server's data, and refuses writes.
func (m *Master) Demote(data Snapshot) {
	m.keys, m.replica, m.info = clone(data.keys), true, infoCache{}
	m.replicaOfs++
}

// Replace is a failover to a replica that has run since started, in microseconds.
func (m *Master) Replace(id uint64, started int64, data Snapshot) {
	m.Start(id, data)
	m.started = started
	m.Promote()
}

// Promote is REPLICAOF NO ONE.
func (m *Master) Promote() {
	m.replID, m.replID2, m.replica, m.info = m.replID+1, m.replID, false, infoCache{}
	m.replicaOfs++
}

// Evict drops a key as the memory limit would. It reports false for one that has no TTL.
func (m *Master) Evict(key string) bool {
	if e := m.find(key); e == nil || e.expires == 0 {
		return false
	}
	delete(m.keys, key)
	m.evicted++
	m.info = infoCache{}
	return true
}

// Keys returns the keys in order.
func (m *Master) Keys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.keys)), func(key string) bool { return m.find(key) == nil })
}

// A Content is what a key holds.
type Content struct {
	Type  string            // as TYPE says it
	Text  string            // of a string
	Items map[string]string // a hash's fields, or a sorted set's scores
	Left  time.Duration     // negative with no TTL
}

// Content looks at a key from outside.
func (m *Master) Content(key string) Content {
	e := m.find(key)
	if e == nil {
		return Content{Type: "none"}
	}
	c := Content{Type: string(e.kind), Left: time.Duration(m.left(e)) * time.Millisecond}
	if e.kind == kindString {
		c.Text = text(e.text)
		return c
	}
	c.Items = make(map[string]string, len(e.items))
	for _, it := range e.items {
		c.Items[it.name] = text(it.value)
	}
	return c
}

// Field returns a field of a hash, or "".
func (m *Master) Field(key, field string) string {
	if it := m.find(key).item(field); it != nil {
		return text(it.value)
	}
	return ""
}

// find returns a key's entry, or nil. A key lasts through the millisecond in which it expires.
func (m *Master) find(key string) *entry {
	e := m.keys[key]
	if e != nil && e.expires != 0 && m.Now/1000 > e.expires {
		delete(m.keys, key)
		return nil
	}
	return e
}

func (m *Master) left(e *entry) int64 {
	if e.expires == 0 {
		return -1
	}
	return e.expires - m.Now/1000
}

// Fork returns a copy of the running server, on which a call can be tried unseen.
func (m *Master) Fork() *Master {
	fork := *m
	fork.keys, fork.Publish, fork.info = clone(m.keys), nil, infoCache{}
	return &fork
}

// Damage sets a field of a hash that has it, or with an empty value deletes it.
func (m *Master) Damage(key, field, value string) bool {
	e := m.find(key)
	i := e.index(field)
	switch {
	case i < 0:
		return false
	case value == "":
		e.items = slices.Delete(e.items, i, i+1)
	default:
		e.items[i].value = lua.LString(value)
	}
	return true
}

// Delete drops a key, and leaves no trace of that.
func (m *Master) Delete(key string) { delete(m.keys, key) }
