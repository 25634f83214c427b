package main

const (
	catchupLua = "internal/wire/lua/catchup.lua"
	adoptLua   = "internal/wire/lua/adopt.lua"
	keysLua    = "internal/wire/lua/keys.lua"
	readersLua = "internal/wire/lua/readers.lua"
	catchupGo  = "internal/protocol/catchup.go"
	verdictGo  = "internal/protocol/verdict.go"
)

// simulated returns a mutant whose test is the simulator.
func simulated(rule string, edits ...edit) mutant {
	return mutant{rule: rule, test: simulator, edits: edits}
}

var catchUpMutants = []mutant{
	simulated("the Fence", edit{catchupLua, "if not find(fenced, pair, 1, true) then", "if false then"}),
	simulated("the Fence before the scan",
		edit{catchupGo, "only(i), wire.Fence(u.since))", "only(i), wire.Survey())"},
		edit{catchupGo, "u.scans = nil\n\tu.putNext()", "u.scans = nil\n" +
			"u.round = u.c.newRound(replies.complete, func(rs replies) {\n" +
			"if rs.count(wire.Numbers) < len(rs)-rs.count(wire.Failed) || rs.count(wire.Numbers) < u.c.blocking { u.end(false) } else { u.fences = rs; u.putNext() }\n" +
			"}).ask(u.scanned, wire.Fence(u.since))"}),
	simulated("a new Fence for each since", edit{catchupGo, "wire.Fence(u.since)", "wire.Fence(c.Addrs[u.x])"}),
	simulated("marks in Acquire", edit{attemptGo, "a.round.marks = a.attempt.marks", ""}),
	simulated("marks in Extend", edit{extendGo, "e.round.marks = e.c.group.marks", ""}),
	simulated("Confirm using the Acquire's marks", edit{attemptGo, "a.round.marks = t.marks", "a.round.marks = a.c.group.marks"}),
	simulated("the mark changing at Admit",
		edit{"internal/protocol/round.go", "state.Mark == r.marks[master]", `state.Mark == r.marks[master] || r.marks[master] == ""`}),
	simulated("a since that never repeats",
		edit{examineLua, "since = string.format('%.0f-', at) .. epoch", "since = 'same-' .. epoch"},
		edit{examineLua, "epoch and since .. '-' .. epoch", "epoch and 'same-' .. epoch"},
		edit{examineLua, "nonce .. string.sub(id, 1, 6)", "'0'"}),
	simulated("N-Q+1 scanned voters",
		edit{catchupGo, "len(servers)+open < c.blocking", "len(servers)+open < 1"},
		edit{catchupGo, "case len(servers) < c.blocking", "case len(servers) < 1"}),
	simulated("scanning voters only",
		edit{catchupLua, "if since then\n    return SITS_OUT", "if since then\n    return ops.survey()"},
		edit{catchupGo, "!page.State.Voting() || ", ""}),
	simulated("one Admit under a scan",
		edit{catchupGo, "!page.State.Voting() || page.State.Admit() != fence.State.Admit() || ", ""},
		edit{"internal/protocol/scan.go", "cursor != wire.FirstPage && (", "false && ("}),
	simulated("counting every master not scanned", edit{verdictGo, "+unscanned >=", "+min(unscanned, 1) >="}),
	simulated("nobody's key", edit{verdictGo, "case len(v.Holders) > 1 && exclusive || ", "case exclusive && false || "}),
	simulated("nobody's key counting for every attempt", edit{verdictGo, "k.on|nobodys", "k.on|nobodys&0"}),
	simulated("Extend refusing nobody's key",
		edit{heldLua, "if value and not mine(value, attempt) then", "if value and not mine(value, attempt) and not find(value, ':nobody', 1, true) then"}),
	simulated("the largest TTL in a copy", edit{verdictGo, "max(k.left, e.Left)", "e.Left"}),
	simulated("drift in a copy's TTL", edit{verdictGo, "clock.Outlast(k.left, c.DriftFactor)", "clock.Outlast(k.left, 0)"}),
	simulated("Put overwriting", edit{catchupLua, "for i = at + 2, stop, 2 do", "for i = at + 2, old and 0 or stop, 2 do"},
		edit{catchupLua, "call('DEL', key)", ""}),
	simulated("the since check in Put",
		edit{catchupLua, "function ops.put(at, last)\n  if not sits_out_since(ARGV[at])", "function ops.put(at, last)\n  if false"}),
	simulated("Admit waiting for the Puts",
		edit{catchupGo, "u.askX(wire.Put(u.since, verdicts), func() {", "u.c.send(only(u.x), wire.Put(u.since, verdicts))\nwatched = nil\nu.after(0, func() {"}),
	simulated("catch-up's floor", edit{catchupGo, "wire.Admit(u.since, s.highest,", "wire.Admit(u.since, 0,"}),
	simulated("the floor in the Fence's answer", edit{rejoinLua, "local most, fields = floor,", "local most, fields = 0,"}),
}

var forgettingMutants = []mutant{
	simulated("noticing a failover and back", edit{examineLua, "has_evicted or was_replica and stored[8]", "has_evicted or false and stored[8]"}),
	simulated("noticing an eviction", edit{examineLua, "local has_evicted = evicted ~= '0'", "local has_evicted = false"}),
	simulated("no credit for a replica", edit{examineLua, "not has_evicted and not was_replica then", "not has_evicted then"}),
	simulated("no credit for an empty master", edit{examineLua, "if run_id and not trust_id and sound and not has_evicted", "if not has_evicted"}),
	simulated("noticing a damaged floor", edit{examineLua, "forgot or not (since or sound) or", "forgot or"}),
}

var kindMutants = []mutant{
	simulated("a reader's entry refusing a writer", edit{keysLua, "return any_reader(name)\nend\n\n-- read_for", "return false\nend\n\n-- read_for"}),
	simulated("a reader's key lasting as long as its last entry", edit{readersLua, "if expiry > tonumber(latest or call('HGET', name, READERS) or 0) then", "if true then"}),
	simulated("a reader's release leaving the others", edit{readersLua, "call('HLEN', name) == 1", "true"}),
	simulated("copying every reader", edit{verdictGo, "\t\th.copied = someKeys", "\t\th.copied, v.Holders = someKeys, v.Holders[:1]"}),
	simulated("the giver's key in Adopt", edit{adoptLua, "if not mine(read_for(holder, ARGV[i]), holder) then", "if spent and not mine(read_for(holder, ARGV[i]), holder) then"}),
	simulated("the spent key", edit{adoptLua, "call('SET', spent_key(giver), as_writer(value), 'PX', ARGV[at + 4])", ""}),
	simulated("the heir's deadline", edit{"internal/protocol/handover.go", "return a.giver != nil && ", "return false && "}),
	simulated("the key check in a failed heir's release", edit{adoptLua, "if mine(read_for(attempt, ARGV[i]), attempt) then", "if true then"}),
	simulated("the min hold in Release", edit{"internal/protocol/release.go", "l.MinHold > 0 && hold > 0", "false"}),
	simulated("the min hold in Acquire", edit{attemptGo, "max(r.TTL, r.MinHold)", "r.TTL"}),
}
