package main

const (
	histories = "./internal/protocol"

	adoptLua   = "internal/wire/lua/adopt.lua"
	catchupLua = "internal/wire/lua/catchup.lua"
	keysLua    = "internal/wire/lua/keys.lua"
	readersLua = "internal/wire/lua/readers.lua"
	scanLua    = "internal/wire/lua/scan.lua"
	catchupGo  = "internal/protocol/catchup.go"
	handoverGo = "internal/protocol/handover.go"
	roundGo    = "internal/protocol/round.go"
	scanGo     = "internal/protocol/scan.go"
	verdictGo  = "internal/protocol/verdict.go"
)

var (
	anyProcess  = edit{scanGo, `cursor != wire.FirstPage &&`, `false &&`}
	anyAdmit    = edit{catchupGo, "page.State.Admit() != fence.State.Admit() ||", ""}
	anyStanding = edit{catchupGo, "!page.State.Voting() ||", ""}
)

const putNobodysKey = "nobodysKey, []wire.Entry{{Value: c.nobody.String(), Left: longest}}"

var catchUpMutants = []mutant{
	{"catch-up: the Fence", histories, "TestRuleFence", []edit{
		{catchupLua, "if not find(fenced, pair, 1, true) then", "if false then"},
	}},
	{"catch-up: Fence before scan", histories, "TestRuleFenceBeforeScan", []edit{
		{catchupGo, "s.round = c.newRound(", "s.then = func() {\ns.over = false\n" +
			"s.round = c.newRound(replies.complete, func(rs replies) {\nif u.fences[i], s.over = rs[i], true; rs[i].Status != wire.Numbers { s.err = errNotAsked }\nu.gather() }).ask(only(i), wire.Fence(u.since))\n}\n" +
			"s.read(wire.FirstPage)\ncontinue\ns.round = c.newRound("},
	}},
	{"catch-up: a new Fence for each since", histories, "TestRuleNewFenceForEachSince", []edit{
		{catchupLua, "' ' .. ARGV[at] .. ' '", "' X '"},
	}},
	{"catch-up: marks in Extend", histories, "TestRuleMarksInExtend", []edit{
		{extendGo, "e.round.marks = e.c.group.marks", ""},
	}},
	{"catch-up: Confirm using the Acquire's marks", histories, "TestRuleConfirmUsesTheMarksOfItsAcquire", []edit{
		{attemptGo, "a.round.marks = t.marks", "a.round.marks = a.c.group.marks"},
	}},
	{"catch-up: the mark changing at Admit", histories, "TestRuleMarkChangesAtAdmit", []edit{
		{roundGo, `state.Mark == "" ||`, `state.Mark == "" || r.marks[master] == "" ||`},
	}},
	{"catch-up: a since that outlives a snapshot", histories, "TestRuleSinceNeverRepeatsAfterAnOldSnapshot", []edit{
		{rejoinLua, "to_format_2(since)", "to_format_2('n' .. call('HINCRBY', state, 'admits', 1))"},
	}},
	{"catch-up: a since that outlives a clock step", histories, "TestRuleSinceNeverRepeatsAfterAClockStep", []edit{
		{examineLua, "nonce .. string.sub(id, 1, 6)", "'0'"},
	}},
	{"catch-up: N−Q+1 voters", histories, "TestRuleEnoughVotersAreScanned", []edit{
		{catchupGo, "len(servers)+open < c.blocking", "len(servers)+open < 1"},
		{catchupGo, "len(servers) < c.blocking", "len(servers) < 1"},
	}},
	{"catch-up: voters only", histories, "TestRuleOnlyVotersAreScanned", []edit{
		{catchupLua, "return SITS_OUT", "return ops.survey()"}, anyStanding,
	}},
	{"catch-up: a voter for every page", histories, "TestRuleOnlyVotersAreScanned", []edit{anyStanding, anyAdmit}},
	{"catch-up: one Admit under a scan", histories, "TestRuleOneAdmitUnderAScan", []edit{anyAdmit, anyProcess}},
	{"catch-up: one process under a scan", histories, "TestRuleOneProcessUnderAScan", []edit{anyProcess}},
	{"catch-up: counting every master not scanned", histories, "TestRuleMastersNotScannedCount", []edit{
		{verdictGo, "+unscanned >=", "+1 >="},
	}},
	{"catch-up: nobody's key", histories, "TestRuleNobodysKey", []edit{
		{verdictGo, putNobodysKey, "someKeys, []wire.Entry{slices.MaxFunc(v.Holders, func(a, b wire.Entry) int { return int(a.Left - b.Left) })}"},
	}},
	{"catch-up: nobody's key counting for every attempt", histories, "TestRuleNobodysKeyCountsForEveryAttempt", []edit{
		{verdictGo, "k.on|nobodys", "k.on|nobodys&0"},
	}},
	{"catch-up: copying nobody's key", histories, "TestRuleNobodysKeyIsCopied", []edit{
		{verdictGo, "if k.on != 0 &&", "if k.on != 0 && k.attempt() != c.nobody.Attempt &&"},
	}},
	{"catch-up: Extend refusing nobody's key", histories, "TestRuleExtendRefusesNobodysKey", []edit{
		{heldLua, "if value and not mine(value, attempt) then", "if value and not mine(value, attempt) and not find(value, ':nobody') then"},
	}},
	{"catch-up: the largest TTL", histories, "TestRuleLargestTTL", []edit{
		{verdictGo, "max(k.left, e.Left)", "e.Left"},
	}},
	{"catch-up: the longer life for nobody's key", histories, "TestRuleNobodysKeyHasTheLargestTTL", []edit{
		{verdictGo, "max(longest, left)", "left"},
	}},
	{"catch-up: Put overwriting", histories, "TestRulePutOverwrites", []edit{
		{catchupLua, "call('DEL', key)", ""},
		{catchupLua, "for i = at + 2, stop, 2 do", "for i = at + 2, old and 0 or stop, 2 do"},
	}},
	{"catch-up: the since check in Put", histories, "TestRulePutChecksSince", []edit{
		{catchupLua, "function ops.put(at, last)\n  if not sits_out_since(ARGV[at]) then", "function ops.put(at, last)\n  if false then"},
	}},
	{"catch-up: the since check in Admit", histories, "TestRuleAdmitChecksSince", []edit{
		{rejoinLua, "if not sits_out_since(ARGV[at]) then", "if not since then"},
	}},
	{"catch-up: Admit waiting for the Puts", histories, "TestRuleAdmitWaitsForThePuts", []edit{
		{catchupGo, "u.askX(wire.Put(u.since, verdicts), func() {", "u.c.send(only(u.x), wire.Put(u.since, verdicts))\nfunc(then func()) { then() }(func() {"},
	}},
	{"catch-up: the floor", histories, "TestRuleFloor", []edit{
		{catchupGo, "wire.Admit(u.since, s.highest,", "wire.Admit(u.since, 0,"},
	}},
	{"catch-up: the floor in the Fence's answer", histories, "TestRuleFenceAnswersTheFloor", []edit{
		{rejoinLua, "local most, fields = floor,", "local most, fields = 0,"},
	}},
	{"catch-up: the same Admit in a second look", histories, "TestRuleLookAgainNeedsTheSameAdmit", []edit{
		{catchupGo, "sameVoter(r, u.fences[i]) == nil", "r.State.Voting()"},
	}},
	{"catch-up: the wait after an upgrade", histories, "TestRuleUpgradedVotersMatureFirst", []edit{
		{catchupLua, " or number_in('mature') > microseconds()", ""},
	}},
	{"catch-up: leaving other prefixes alone", histories, "TestRuleOnlyTheGroupsKeysAreCopiedAndSwept", []edit{
		{verdictGo, "!strings.HasPrefix(e.Value, tag)", "!strings.HasPrefix(e.Value, tag[:2])"},
	}},
	{"catch-up: leaving foreign values alone", histories, "TestRuleOnlyTheGroupsKeysAreCopiedAndSwept", []edit{
		{verdictGo, "!ok || !strings", "!ok && false || !strings"},
	}},
	{"catch-up: reading only the start of a value", histories, "TestRuleForeignValueIsNeverReadWhole", []edit{
		{scanLua, "'GETRANGE', key, '0', '1099'", "'GET', key"},
	}},
	{"catch-up: listing a long copy", histories, "TestRuleLongCopyLengthensSitOuts", []edit{
		{catchupLua, "ARGV[i + 1] * 0.9 > base", "false"},
	}},
	{"catch-up: a bound on standing back", histories, "TestRuleStatusDoesNotWaitOutOthersClaims", []edit{
		{catchupGo, " && u.c.now.Time.Sub(r.heard) < maxStandBack", ""},
	}},
	{"catch-up: looking again", histories, "TestRuleLookAgain", []edit{
		{catchupGo, "len(watched) == 0 || looks == 0", "true"},
	}},
	{"catch-up: looking once more at nobody's key", histories, "TestRuleLookAgainGivesTheHolderItsKey", []edit{
		{catchupGo, " && h.copied != nobodysKey", ""},
	}},
	{"catch-up: the sweep", histories, "TestRuleSweep", []edit{
		{verdictGo, "!scanned.Has(i) && i != x", "!scanned.Has(i)"},
	}},
	{"catch-up: renewing the claim", histories, "TestRuleClaim", []edit{
		{catchupGo, "u.keepClaim()\n\t\tu.fenceAndScan()", "u.fenceAndScan()"},
	}},
	{"catch-up: the end of a claim", histories, "TestRuleClaim", []edit{
		{catchupLua, " and math.abs(now - number_in('claimed')) < ttl", ""},
	}},
	{"catch-up: a repeated Fence leaving the mark", histories, "TestRuleRepeatedFenceSpoilsNoRound", []edit{
		{catchupLua, "if not find(fenced, pair, 1, true) then", "if true then"},
	}},
	{"catch-up: freeing a stale key of one's own", histories, "TestRuleClientFreesItsOwnStaleKey", []edit{
		{"internal/protocol/client.go", "c.freeAgain(master, a)", ""},
	}},
}

// A reader's HSET fails on a string, so a mutant that lets one in has to delete the key.
func readerDisplaces(pattern string) []edit {
	const read = "local value = redis.pcall('GET', name)\n"
	return []edit{{keysLua, read, read + "if shared and type(value) == 'string' and find(value, '" + pattern + "') then call('DEL', name) return false end\n"}}
}

var readerMutants = []mutant{
	{"shared: a writer refusing readers", histories, "TestRuleWriterRefusesReaders", readerDisplaces(":%d+:")},
	{"shared: nobody's key refusing readers", histories, "TestRuleNobodysKeyRefusesReaders", readerDisplaces(":nobody")},
	{"shared: any live reader refusing a writer", histories, "TestRuleAnyLiveReaderRefusesAWriter", []edit{
		{keysLua, "until cursor == '0'", "until true"},
	}},
	{"shared: the key outliving every entry", histories, "TestRuleEachReaderHasItsOwnExpiry", []edit{
		{readersLua, "expiry > tonumber(latest or call('HGET', name, READERS) or 0)", "true"},
	}},
	{"shared: each reader's own expiry", histories, "TestRuleEachReaderHasItsOwnExpiry", []edit{
		{keysLua, " and tonumber(expiry) >= now", ""},
	}},
	{"shared: releasing one entry only", histories, "TestRuleReaderReleasesOnlyItsEntry", []edit{
		{readersLua, "call('HLEN', name) == 1", "true"},
	}},
	{"shared: Confirm raising the counter", histories, "TestRuleConfirmRaisesTheCounterForAReader", []edit{
		{heldLua, "if tonumber(call('HGET', state,", "if not is_reader(attempt) and tonumber(call('HGET', state,"},
	}},
	{"shared: the reader's own entry in Confirm", histories, "TestRuleConfirmNeedsTheReadersOwnEntry", []edit{
		{heldLua, "if not mine(value, attempt) then", "value = value or any_reader(ARGV[i])\nif not value then"},
	}},
	{"shared: the stored vote in Confirm", histories, "TestRuleConfirmChecksTheReadersVote", []edit{
		{heldLua, "vote_in(value) > tonumber(token)", "not is_reader(attempt) and vote_in(value) > tonumber(token)"},
	}},
	{"shared: Extend lengthening the entry", histories, "TestRuleExtendLengthensOnlyTheReadersEntry", []edit{
		{keysLua, "set_entry(name, (read_for(attempt, name)), ttl)", "call('PEXPIRE', name, ttl)"},
	}},
	{"shared: a refilled entry not counting", histories, "TestRuleRefilledEntryDoesNotCount", []edit{
		{heldLua, "answer = REFILLED", "answer = is_reader(attempt) and OK or REFILLED"},
	}},
	{"shared: copying every reader", histories, "TestRuleEveryReaderIsCopied", []edit{
		{verdictGo, "h.copied = someKeys", "h.copied, v.Holders = someKeys, v.Holders[:1]"},
	}},
	{"shared: nobody's key for a reader and a writer", histories, "TestRuleReaderAndWriterGiveNobodysKey", []edit{
		{verdictGo, putNobodysKey, "someKeys, slices.DeleteFunc(v.Holders, func(e wire.Entry) bool { return !wire.IsReader(e.Value) })"},
	}},
}

var handOverMutants = []mutant{
	{"hand-over: Detach leaving the keys", histories, "TestRuleHeirFollowsTheGiverWithAHigherToken", []edit{
		{handoverGo, "l.freed = true\n\tc.removeLease(l)", "c.send(c.all, l.free())"},
	}},
	{"hand-over: a higher token", histories, "TestRuleHeirFollowsTheGiverWithAHigherToken", []edit{
		{adoptLua, "return grant(", "call('HINCRBY', state, ARGV[first + shift], -1)\nreturn grant("},
	}},
	{"hand-over: the giver's key", histories, "TestRuleHeirNeedsTheGiversKey", []edit{
		{adoptLua, "if not mine(read_for(holder, ARGV[i]), holder) then", "if read_for(holder, ARGV[i]) and not mine(read_for(holder, ARGV[i]), holder) then"},
	}},
	{"hand-over: replacing one reader only", histories, "TestRuleHeirOfAReaderLeavesOtherReaders", []edit{
		{adoptLua, "replace(name, giver, value, ttl)", "call('DEL', name)\nwrite(name, value, ttl)"},
	}},
	{"hand-over: the spent key", histories, "TestRuleHandleIsSpent", []edit{
		{adoptLua, "call('SET', spent_key(giver), as_writer(value), 'PX', ARGV[at + 4])", ""},
	}},
	{"hand-over: deleting only one's own spent key", histories, "TestRuleHandleIsSpent", []edit{
		{adoptLua, "if mine(call('GET', spent), as_writer(attempt)) then", "if true then"},
	}},
	{"hand-over: the giver's TTL for a spent key", histories, "TestRuleHandleStaysSpentBeyondTheHeirsMaxTTL", []edit{
		{handoverGo, "longest := a.giver.Longest", "longest := min(a.giver.Longest, a.c.MaxTTL)"},
	}},
	{"hand-over: the deadline at the end of the round", histories, "TestRuleHeirHasADeadline", []edit{
		{attemptGo, "case a.isLate():", "case false:"},
	}},
	{"hand-over: putting the giver's key back", histories, "TestRuleFailedHeirPutsTheKeyBack", []edit{
		{adoptLua, "replace(ARGV[i], attempt, value, 0)", "call('DEL', ARGV[i])"},
	}},
	{"hand-over: a failed heir deleting its spent key", histories, "TestRuleFailedHeirPutsTheKeyBack", []edit{
		{adoptLua, "call('DEL', spent)", ""},
	}},
	{"hand-over: the key check in a put-back", histories, "TestRuleFailedHeirPutsBackOnlyItsOwn/lock", []edit{
		{adoptLua, "if mine(read_for(attempt, ARGV[i]), attempt) then", "if true then"},
	}},
	{"hand-over: never shortening", histories, "TestRuleHeirNeverShortensTheKey", []edit{
		{adoptLua, "replace(name, giver, value, ttl)", "replace(name, giver, value, ttl)\nset_time_left(attempt, name, ttl)"},
	}},
	{"hand-over: lengthening to the heir's TTL", histories, "TestRuleHeirGetsItsWholeTTL", []edit{
		{adoptLua, "replace(name, giver, value, ttl)", "replace(name, giver, value, 0)"},
	}},
	{"hand-over: a repeated Adopt changing nothing", histories, "TestRuleRepeatedAdoptChangesNothing", []edit{
		{adoptLua, "return vote_in((read_for(attempt, ARGV[first])))", "return REFUSED"},
	}},
}
