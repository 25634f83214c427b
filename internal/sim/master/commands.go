package master

import (
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// A command takes the arguments after its name, and panics with a [refusal] to
// answer an error.
type command struct {
	run    func(m *Master, a args) lua.LValue
	writes bool
}

var commands = map[string]command{
	"DEL":      {(*Master).del, true},
	"EXISTS":   {(*Master).exists, false},
	"GET":      {(*Master).get, false},
	"GETRANGE": {(*Master).getRange, false},
	"INFO":     {(*Master).infoCommand, false},
	"MGET":     {(*Master).mget, false},
	"PEXPIRE":  {(*Master).pexpire, true},
	"PTTL":     {(*Master).pttl, false},
	"PUBLISH":  {(*Master).publish, false},
	"SCAN":     {(*Master).scan, false},
	"SET":      {(*Master).set, true},
	"TIME":     {(*Master).time, false},
	"TYPE":     {(*Master).typeOf, false},

	"HDEL":    {removeFrom(kindHash), true},
	"HGET":    {valueIn(kindHash), false},
	"HGETALL": {(*Master).hgetAll, false},
	"HINCRBY": {(*Master).hincrBy, true},
	"HLEN":    {sizeOf(kindHash), false},
	"HMGET":   {(*Master).hmget, false},
	"HSCAN":   {(*Master).hscan, false},
	"HSET":    {(*Master).hset, true},

	"ZADD":   {(*Master).zadd, true},
	"ZCARD":  {sizeOf(kindZSet), false},
	"ZRANGE": {(*Master).zrange, false},
	"ZRANK":  {(*Master).zrank, false},
	"ZREM":   {removeFrom(kindZSet), true},
	"ZSCORE": {valueIn(kindZSet), false},
}

// A refusal is an error reply.
type refusal string

const (
	errWrongType  refusal = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNotInteger refusal = "ERR value is not an integer or out of range"
	errArguments  refusal = "ERR Lua redis lib command arguments must be strings or integers"
	errReadOnly   refusal = "READONLY You can't write against a read only replica."
)

// A gap is something that the real server does and this one does not. No script can catch it.
type gap string

// args are a command's arguments, on the stack of the script that called it.
type args struct {
	vm *VM
	n  int
}

func (a args) value(i int) lua.LValue {
	v := a.vm.state.Get(i + 2)
	switch n := v.(type) {
	case lua.LString:
		return v
	case lua.LNumber:
		return lua.LString(formatNumber(float64(n)))
	}
	panic(errArguments)
}

func (a args) text(i int) string { return text(a.value(i)) }

func (a args) integer(i int) int64 {
	n, err := strconv.ParseInt(a.text(i), 10, 64)
	if err != nil {
		panic(errNotInteger)
	}
	return n
}

// span reads two indexes that may count from the end, as bounds for a slice.
func (a args) span(i, length int) (from, to int) {
	first, last := int(a.integer(i)), int(a.integer(i+1))
	if first < 0 {
		first += length
	}
	if last < 0 {
		last += length
	}
	from = min(max(first, 0), length)
	return from, max(from, min(last+1, length))
}

func text(v lua.LValue) string { return string(v.(lua.LString)) }

// typed returns the entry of a key that has to be of one kind, or nil.
func (m *Master) typed(key string, k kind) *entry {
	e := m.find(key)
	if e != nil && e.kind != k {
		panic(errWrongType)
	}
	return e
}

func (m *Master) exists(a args) lua.LValue {
	n := 0
	for i := range a.n {
		if m.find(a.text(i)) != nil {
			n++
		}
	}
	return number(n)
}

func (m *Master) del(a args) lua.LValue {
	n := 0
	for i := range a.n {
		if key := a.text(i); m.find(key) != nil {
			delete(m.keys, key)
			n++
		}
	}
	return number(n)
}

func (m *Master) get(a args) lua.LValue {
	if e := m.typed(a.text(0), kindString); e != nil {
		return e.text
	}
	return lua.LFalse
}

func (m *Master) getRange(a args) lua.LValue {
	whole, _ := m.get(a).(lua.LString)
	from, to := a.span(1, len(whole))
	return whole[from:to]
}

func (m *Master) mget(a args) lua.LValue {
	list := a.vm.list(a.n)
	for i := range a.n {
		if e := m.find(a.text(i)); e != nil && e.kind == kindString {
			list.Append(e.text)
		} else {
			list.Append(lua.LFalse)
		}
	}
	return list
}

func (m *Master) set(a args) lua.LValue {
	key := a.text(0)
	old, expires := m.find(key), int64(0)
	for i := 2; i < a.n; i++ {
		switch option := a.text(i); option {
		case "NX", "XX":
			if (old == nil) == (option == "XX") {
				return lua.LFalse
			}
		case "KEEPTTL":
			if old != nil {
				expires = old.expires
			}
		case "PX":
			i++
			ttl := a.integer(i)
			if ttl <= 0 {
				panic(refusal("ERR invalid expire time in 'set' command"))
			}
			expires = m.Now/1000 + ttl
		default:
			panic(gap("SET " + option))
		}
	}
	m.keys[key] = &entry{kind: kindString, text: a.value(1), expires: expires}
	return a.vm.status("OK")
}

func (m *Master) pexpire(a args) lua.LValue {
	if a.n > 2 {
		panic(gap("PEXPIRE " + a.text(2)))
	}
	key, ttl := a.text(0), a.integer(1)
	e := m.find(key)
	if e == nil {
		return number(0)
	}
	if e.expires = m.Now/1000 + ttl; ttl <= 0 {
		delete(m.keys, key)
	}
	return number(1)
}

func (m *Master) pttl(a args) lua.LValue {
	if e := m.find(a.text(0)); e != nil {
		return lua.LNumber(m.left(e))
	}
	return lua.LNumber(-2)
}

func (m *Master) typeOf(a args) lua.LValue {
	if e := m.find(a.text(0)); e != nil {
		return a.vm.status(string(e.kind))
	}
	return a.vm.status("none")
}

func (m *Master) time(a args) lua.LValue {
	list := a.vm.list(2)
	list.Append(numeral(m.Now / 1e6))
	list.Append(numeral(m.Now % 1e6))
	return list
}

func (m *Master) publish(a args) lua.LValue {
	if m.Publish != nil && m.Publish(a.text(0), a.text(1)) {
		return number(1)
	}
	return number(0)
}
