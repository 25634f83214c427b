package master

import (
	"cmp"
	"slices"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// Hashes and sorted sets are small here, so both are lists.

func (e *entry) all() []item {
	if e == nil {
		return nil
	}
	return e.items
}

func (e *entry) index(name string) int {
	for i := range e.all() {
		if e.items[i].name == name {
			return i
		}
	}
	return -1
}

func (e *entry) item(name string) *item {
	if i := e.index(name); i >= 0 {
		return &e.items[i]
	}
	return nil
}

func (e *entry) value(name string) lua.LValue {
	if it := e.item(name); it != nil {
		return it.value
	}
	return lua.LFalse
}

// put returns how many items it added.
func (e *entry) put(it item) int {
	if old := e.item(it.name); old != nil {
		*old = it
		return 0
	}
	e.items = append(e.items, it)
	return 1
}

// made is like typed, and makes a key that is absent.
func (m *Master) made(key string, k kind) *entry {
	e := m.typed(key, k)
	if e == nil {
		e = &entry{kind: k}
		m.keys[key] = e
	}
	return e
}

func sizeOf(k kind) func(*Master, args) lua.LValue {
	return func(m *Master, a args) lua.LValue { return number(len(m.typed(a.text(0), k).all())) }
}

func valueIn(k kind) func(*Master, args) lua.LValue {
	return func(m *Master, a args) lua.LValue { return m.typed(a.text(0), k).value(a.text(1)) }
}

func removeFrom(k kind) func(*Master, args) lua.LValue {
	return func(m *Master, a args) lua.LValue {
		e, n := m.typed(a.text(0), k), 0
		for i := 1; i < a.n; i++ {
			if at := e.index(a.text(i)); at >= 0 {
				e.items = slices.Delete(e.items, at, at+1)
				n++
			}
		}
		if n > 0 && len(e.items) == 0 {
			delete(m.keys, a.text(0))
		}
		return number(n)
	}
}

func (m *Master) hmget(a args) lua.LValue {
	e, list := m.typed(a.text(0), kindHash), a.vm.list(a.n-1)
	for i := 1; i < a.n; i++ {
		list.Append(e.value(a.text(i)))
	}
	return list
}

func (m *Master) hgetAll(a args) lua.LValue {
	return a.vm.pairs(byName(m.typed(a.text(0), kindHash).all()))
}

func (m *Master) hset(a args) lua.LValue {
	items := make([]item, 0, 8)
	for i := 1; i < a.n; i += 2 { // a bad argument changes nothing
		items = append(items, item{name: a.text(i), value: a.value(i + 1)})
	}
	e, n := m.made(a.text(0), kindHash), 0
	for _, it := range items {
		n += e.put(it)
	}
	return number(n)
}

func (m *Master) hincrBy(a args) lua.LValue {
	field, n := a.text(1), a.integer(2)
	e := m.made(a.text(0), kindHash)
	if it := e.item(field); it != nil {
		old, err := strconv.ParseInt(text(it.value), 10, 64)
		if err != nil {
			panic(refusal("ERR hash value is not an integer"))
		}
		n += old
	}
	e.put(item{name: field, value: numeral(n)})
	return lua.LNumber(n)
}

func (m *Master) zadd(a args) lua.LValue {
	score, err := strconv.ParseFloat(a.text(1), 64)
	if err != nil || a.n != 3 {
		panic(gap("ZADD with more than a score and a member"))
	}
	it := item{name: a.text(2), value: a.value(1), score: score}
	e := m.made(a.text(0), kindZSet)
	n := e.put(it)
	slices.SortFunc(e.items, func(a, b item) int { return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.name, b.name)) })
	return number(n)
}

func (m *Master) zrank(a args) lua.LValue {
	if i := m.typed(a.text(0), kindZSet).index(a.text(1)); i >= 0 {
		return number(i)
	}
	return lua.LFalse
}

func (m *Master) zrange(a args) lua.LValue {
	members := m.typed(a.text(0), kindZSet).all()
	from, to := a.span(1, len(members))
	switch {
	case a.n == 3:
		return a.vm.names(members[from:to])
	case a.n == 4 && a.text(3) == "WITHSCORES":
		return a.vm.pairs(members[from:to])
	}
	panic(gap("ZRANGE " + a.text(3)))
}
