package main

const (
	frozenRun = "TestTimingARunOfFrozenWaitersCostsOneTicketsLife"
	watcher   = "TestTimingWatcherAsksRarelyAndHearsOfEachChange"
	briskGo   = "internal/protocol/brisk.go"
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
}
