package protocol

import (
	"slices"

	"github.com/redfence/redfence/internal/wire"
)

// Plan refuses a regroup that cannot succeed, before it stops any locking.
func (r *Regroup) Plan(c *Client, caller Caller) Operation {
	r.c = c
	o := &op{c: c, caller: caller}
	r.step(o, r.c.all, probe, nil, func(rs replies) {
		r.setWait(rs)
		r.format = summarize(rs).format
		o.finish(r.plan(rs))
	})
	return o
}

func (r *Regroup) plan(rs replies) error {
	addrs, next, old := r.c.Addrs, rs[:r.NewSize], rs[r.NewSize:]
	// One server can have another address in each list.
	find := func(list replies, m wire.Reply) int {
		return slices.IndexFunc(list, func(other wire.Reply) bool { return other.State.ID == m.State.ID })
	}
	// An interrupted run leaves any of these.
	sizes := []int{0, r.OldSize, r.NewSize, wire.Regrouping, wire.Retired}
	for i, m := range rs {
		twin := find(next, m)
		if i >= r.NewSize {
			twin = r.NewSize + find(old, m)
		}
		if twin != i {
			return ConfigError("%s and %s are the same server", addrs[twin], addrs[i])
		}
		if !slices.Contains(sizes, sizeIn(m)) {
			return ConfigError("%s belongs to a group of %d masters, and the old list has %d", addrs[i], sizeIn(m), r.OldSize)
		}
	}

	// A run seals every master before it gives any the new size. So here the old
	// list is only a part of its group, whose other masters would go on serving.
	untouched := func(m wire.Reply) bool {
		return sizeIn(m) != r.NewSize && sizeIn(m) != wire.Regrouping && find(old, m) < 0
	}
	opened := slices.IndexFunc(old, func(m wire.Reply) bool { return sizeIn(m) == r.NewSize })
	if r.NewSize != r.OldSize && opened >= 0 && slices.ContainsFunc(next, untouched) {
		return ConfigError("%s belongs to a group of %d masters, and the old list has %d: list them all, those that are dead too. "+
			"If an interrupted regroup gave it that size, run again with the new list as --masters too", addrs[r.NewSize+opened], r.NewSize, r.OldSize)
	}

	r.Joining, r.Leaving = 0, 0
	for i, m := range next {
		if find(old, m) < 0 {
			r.Joining |= only(i)
		}
	}
	for i, m := range old {
		if find(next, m) < 0 {
			r.Leaving |= only(r.NewSize + i)
		}
	}
	r.members = only(r.NewSize) - 1 | r.Leaving
	if r.OldSize == r.NewSize && (r.Leaving != 0 || len(old) < r.OldSize) {
		return ConfigError("both lists have %d masters but not the same ones, and only another size makes masters refuse the old list: "+
			"to replace one master, shut it down for good and put the new one in its place in each client's list", r.NewSize)
	}
	return nil
}
