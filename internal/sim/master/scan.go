package master

import (
	"cmp"
	"hash/crc32"
	"path"
	"slices"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

func (m *Master) scan(a args) lua.LValue {
	var keys []item
	for _, key := range m.Keys() {
		keys = append(keys, item{name: key})
	}
	return m.page(keys, a, 0, a.vm.names)
}

func (m *Master) hscan(a args) lua.LValue {
	return m.page(slices.Clone(m.typed(a.text(0), kindHash).all()), a, 1, a.vm.pairs)
}

// page answers a scan whose cursor is the argument at. A cursor is a place in
// an order that each process has for itself, so it means nothing to the next.
func (m *Master) page(items []item, a args, at int, list func([]item) *lua.LTable) lua.LValue {
	cursor, pattern := a.integer(at), "*"
	for i := at + 1; i < a.n; i += 2 {
		switch option := a.text(i); option {
		case "MATCH":
			pattern = a.text(i + 1)
		case "COUNT":
		default:
			panic(gap("SCAN " + option))
		}
	}
	for i, it := range items {
		items[i].score = m.place(it.name)
	}
	items = slices.DeleteFunc(items, func(it item) bool { return it.score < float64(cursor) })
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.score, b.score) })
	next := 0.0
	if size := max(m.PageSize, 1); len(items) > size {
		items, next = items[:size], items[size].score
	}
	items = slices.DeleteFunc(items, func(it item) bool {
		matches, _ := path.Match(pattern, it.name) // the same as the server's, for names with no slash
		return !matches
	})
	reply := a.vm.list(2)
	reply.Append(lua.LString(strconv.Itoa(int(next))))
	reply.Append(list(byName(items)))
	return reply
}

// byName sorts items in place. Where the server promises no order, this is as good as any.
func byName(items []item) []item {
	slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.name, b.name) })
	return items
}

// place is above 0, and differs for names whose checksums do.
func (m *Master) place(name string) float64 {
	return 1 + float64((crc32.ChecksumIEEE([]byte(name))^uint32(m.id>>32))*(uint32(m.id)|1))
}
