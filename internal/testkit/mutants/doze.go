package main

const (
	frozenRun  = "TestTimingARunOfFrozenWaitersCostsOneTicketsLife"
	watcher    = "TestTimingWatcherAsksRarelyAndHearsOfEachChange"
	wholeLocks = "TestTimingBriskClientKeepsOnlyWholeLocksBackForLonger"
	briskGo    = "internal/protocol/brisk.go"
)

// dozeMutants take out what keeps fewer requests from costing time.
var dozeMutants = []mutant{
	{"dozing: cutting the tickets' lives", lock, frozenRun, []edit{
		{queueLua, "if gone or call('PTTL', life_of(ticket)) > TICKET_LIFE then", "if false then"},
	}},
	{"dozing: a look at the holder's expiry", lock, "TestTimingFarWaiterFollowsADeadHolderAndDeadWaiters", []edit{
		{"internal/protocol/doze.go", "min(c.jitter(nap), left)", "c.jitter(nap)"},
	}},
	{"dozing: a semaphore's dead waiters being dropped", lock, "TestTimingFarWaiterFollowsADeadHolderAndDeadWaiters", []edit{
		{"internal/wire/lua/doze.lua", "head(gate) --", "--"},
	}},
	{"dozing: a ticket that outlasts the nap", lock, "TestTimingFarWaitersAskRarelyAndKeepTheirTurn", []edit{
		{"internal/wire/lua/doze.lua", "nap + TICKET_LIFE", "TICKET_LIFE"},
	}},
	{"dozing: the roll call", lock, watcher, []edit{
		{"internal/protocol/wait.go", "		c.rouse(key)\n", ""},
	}},
	{"dozing: a roll call at a hand-over", lock, watcher, []edit{
		{adoptLua, "pcall(rouse, name)", ""},
	}},
	{"a brisk client's bound on keeping requests back", lock, "TestTimingBriskRequestsReachTheMinoritySoonAfter", []edit{
		{briskGo, "c.after(&b.timer, b.patience(), c.sendLate)", "c.after(&b.timer, time.Hour, c.sendLate)"},
	}},
	{"a brisk client asking all once a master is silent", lock, "TestTimingBriskCallsDoNotWaitForASilentMaster", []edit{
		{briskGo, "b.quickest = quickest", "if b.quickest == 0 {\nb.quickest = quickest\n}"},
	}},
	{"a brisk client sending whole locks in the end", lock, "TestTimingBriskClientKeepsTheCountersInStep", []edit{
		{briskGo, "c.after(&b.timer, b.patience(), c.sendLate)", "c.after(&b.timer, b.patience(), func() { b.late = nil })"},
	}},
	{"a brisk client's bound on whole locks", lock, wholeLocks, []edit{
		{briskGo, " && n < maxLate", ""},
	}},
	{"a brisk client keeping only whole locks back for longer", lock, wholeLocks, []edit{
		{briskGo, " && b.late[n-2].Request.Attempt == b.late[n-1].Request.Attempt", ""},
	}},
	{"a brisk client's Detach sending what was kept back", lock, "TestTimingBriskDetachLeavesNoKeyBehindTheHeir", []edit{
		{handoverGo, "c.sendLate()", ""},
		{handoverGo, `l.ticket != ""`, "false"},
	}},
	{"a brisk client's pause ending its streak", lock, "TestTimingALoneLockGoesToEveryMasterAtOnce", []edit{
		{briskGo, "c.now.Time.Sub(b.released) >= b.patience() ||", ""},
	}},
	{"a brisk client needing a short link", lock, "TestTimingOnALongLinkNothingIsKeptBack", []edit{
		{briskGo, " || b.took >= maxLag", ""},
	}},
	{"giving way to a successor", lock, "TestTimingClientGivesWayToItsSuccessor", []edit{
		{"internal/protocol/line.go", "a.isBehindSuccessor()", "false"},
	}},
	{"renewals sharing their calls", lock, "TestTimingRenewalsThatFallDueTogetherShareTheirCalls", []edit{
		{"internal/protocol/lease.go", "l.timer.slack = l.TTL / 30", "l.timer.slack = 0"},
	}},
}
