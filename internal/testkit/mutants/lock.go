package main

const (
	lock = "./redlock"

	rulesLua   = "internal/wire/lua/rules.lua"
	lockLua    = "internal/wire/lua/lock.lua"
	startLua   = "internal/wire/lua/start.lua"
	heldLua    = "internal/wire/lua/held.lua"
	stateLua   = "internal/wire/lua/state.lua"
	examineLua = "internal/wire/lua/examine.lua"
	rejoinLua  = "internal/wire/lua/rejoin.lua"
	queueLua   = "internal/wire/lua/queue.lua"
	attemptGo  = "internal/protocol/attempt.go"
	extendGo   = "internal/protocol/extend.go"
	rejoinGo   = "internal/protocol/rejoin.go"
)

var noConfirm = []edit{{"quorum/ballot.go", "if v == b.candidate {", "if v != 0 {"}}

var lockMutants = []mutant{
	{"Confirm", lock, "TestRuleConfirm", noConfirm},
	{"Confirm", lock, "TestTokensRiseOverChangingMajorities", noConfirm},
	{"the key check in Confirm", lock, "TestRuleConfirmChecksTheKey", []edit{
		{heldLua, "if not mine(value, attempt) then\n      return REFUSED\n    end\n    if vote_in", "if mine(value, attempt) and vote_in"},
	}},
	{"the stored vote in Confirm", lock, "TestRuleConfirmChecksTheStoredVote", []edit{
		{heldLua, "vote_in(value) > tonumber(token)", "false"},
	}},
	{"a repeated Acquire changing nothing", lock, "TestRuleRepeatedAcquireChangesNothing", []edit{
		{heldLua, "return vote_in(own_value) -- a repeated", "return nil -- a repeated"},
	}},
	{"a new attempt id", lock, "TestRuleEveryAttemptHasANewID", []edit{
		{attemptGo, "c.now.Time, c.Random.Uint64()", "time.Unix(1.8e9, 0), c.ID"},
	}},
	{"sitting out", lock, "TestRuleRestartedMasterSitsOut", []edit{
		{rejoinGo, "r.forced == r.begun ||", "true ||"},
	}},
	{"the run_id check", lock, "TestLostStateNeverGivesTwoHolders", []edit{
		{examineLua, "if id == run_id then", "if run_id then"},
	}},
	{"the max TTL in Extend", lock, "TestRuleExtendKeepsToTheMaxTTL", []edit{
		{extendGo, "e.ttl, err = l.c.CheckTTL(ttl)", "e.ttl = ttl"},
	}},
	{"the clock when few voters are heard", lock, "TestRuleFewVotersNeedTheClock", []edit{
		{rejoinGo, "cold || s.voting < c.blocking", "cold"},
	}},
	{"the since check in Admit", lock, "TestRuleAdmitChecksSince", []edit{
		{rejoinLua, "if not sits_out_since(ARGV[at]) then", "if not since then"},
	}},
	{"the age read before the survey", lock, "TestRuleSurveyFollowsTheAgeRead", []edit{
		{rejoinGo, "r.ask(wire.Hello(), replies.complete, func(before replies) {\n\t\tr.before, r.paused = before, r.survey\n\t\tr.resume()\n\t})",
			"r.ask(wire.Survey(), func(rs replies) bool { return rs.count(wire.Pending) <= 1 }, func(early replies) {\n" +
				"r.ask(wire.Hello(), replies.complete, func(before replies) {\nr.before = before\n" +
				"for i := range early { if early[i].Status == wire.Pending && before[i].State == nil { early[i] = before[i] } else if early[i].Status == wire.Pending { early[i] = wire.Reply{Status: wire.Numbers, State: before[i].State, Detail: &wire.Detail{Numbers: []int64{0, 0}}} } }\nr.admit(early) }) })"},
		{rejoinGo, "cold := c.mayBeCold() &&", "cold := r.wasCold &&"},
	}},
	{"waiting for a majority of voters", lock, "TestRuleFirstAcquireWaitsForVoters", []edit{
		{"internal/protocol/acquire.go", "if a.c.group.ready {", "if true {"},
	}},
	{"the old validity in Extend", lock, "TestRuleExtendNeedsTheOldValidity", []edit{
		{extendGo, "case l.Check() != nil:", "case l.Cause != nil:"},
	}},
	{"Release after Acquire", lock, "TestRuleReleaseFollowsAcquire", []edit{
		{"internal/transport/outbox/outbox.go", "o.busy[e.Keys.Order] {", "false {"},
	}},
	{"a refill not counting", lock, "TestRuleRefillDoesNotCount", []edit{
		{heldLua, "answer = REFILLED", "answer = OK"},
	}},
	{"validity from the request", lock, "TestRuleValidityCountsFromTheRequest", []edit{
		{attemptGo, "until: t.start.Add(", "until: c.now.Lease.Add("},
	}},
	{"the key check in Release", lock, "TestRuleReleaseChecksTheKey", []edit{
		{lockLua, "if mine(values[n], attempt or ARGV[i + shift])", "if true"},
	}},
	{"the key check in a lone Release", lock, "TestRuleReleaseChecksTheKey", []edit{
		{startLua, "mine(value, ARGV[9])", "true"},
	}},
	{"no vote while sitting out", lock, "TestRuleEveryPathKeepsToTheFloorAndSitsOut", []edit{
		{rulesLua, "if since then\n    return SITS_OUT, SITS_OUT", "if false then\n    return SITS_OUT, SITS_OUT"},
	}},
	{"the floor in Acquire", lock, "TestRuleEveryPathKeepsToTheFloorAndSitsOut", []edit{
		{rulesLua, "counted > floor and counted or floor + 1", "counted"},
	}},
	{"raising the counters of a batch", histories, "TestRuleBatchVotesRiseFromTheFloor", []edit{
		{lockLua, "call('HSET', state, unpack(raised))", ""},
	}},
	{"the key check for a batch", histories, "TestRuleBatchRefusesAHeldName", []edit{
		{lockLua, "unwanted(first, first + count - 1, gate, true)", "unwanted(first, first + count - 1, gate)"},
	}},
	{"no vote in a batch while sitting out", histories, "TestRuleBatchGetsNoVoteInASitOut", []edit{
		{lockLua, "count > 1 and not since and", "count > 1 and"},
	}},
	{"one vote for each server", lock, "TestRuleOneServerHasOneVote", []edit{
		{"internal/protocol/round.go", "other.ID == id", "false"},
		{"internal/protocol/group.go", "a.state.ID == b.state.ID", "false"},
	}},
	{"the group's size", lock, "TestWrongListOfMastersEndsAWait", []edit{
		{stateLua, "size ~= group_size", "false"},
	}},
	{"the wall clock in validity", lock, "TestStoppedHolderIsLostForGood", []edit{
		{"clock/clock.go", "time.Duration(t.Wall-now.Wall)", "time.Hour"},
	}},
	{"the local timer", lock, "TestContextEndsBeforeTheNextGrantWhileRenewalHangs", []edit{
		{"internal/protocol/lease.go", "now.Time.Add(next), l.tick)", "now.Time.Add(next), func() {})"},
	}},
	{"the order of the queue", lock, "TestWaitersAreServedInOrderOfArrival", []edit{
		{queueLua, "page or call('ZRANGE', queue, at, at)", "call('ZRANGE', queue, -1 - at, -1 - at)"},
		{queueLua, "earliest < ticket", "earliest > ticket"},
	}},
	{"a set's waiter standing aside", lock, "TestHolderGetsAFreeNameThatAWaitingSetWants", []edit{
		{"internal/protocol/wait.go", "if now.Sub(a.blockedSince) >", "if false && now.Sub(a.blockedSince) >"},
	}},
	{"a set's waiter repeating its Leave", histories, "TestRuleSetRepeatsALostLeave", []edit{
		{"internal/protocol/wait.go", "c.send(c.all, others.Leave(a.ticket))", ""},
		{"internal/protocol/wait.go", "\tpeek()\n}", "c.send(c.all, others.Leave(a.ticket))\npeek()\n}"},
	}},
	{"a settled token in Leader", "./election", "TestLeaderDoesNotReportAVoteThatMayBeOutbid", []edit{
		{"election/leader.go", "case !holder.Settled:", "case false:"},
	}},
}
