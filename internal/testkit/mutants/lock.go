package main

const (
	lock = "./redlock"

	lockLua   = "internal/master/lua/lock.lua"
	aloneLua  = "internal/master/lua/alone.lua"
	heldLua   = "internal/master/lua/held.lua"
	stateLua  = "internal/master/lua/state.lua"
	rejoinLua = "internal/master/lua/rejoin.lua"
	queueLua  = "internal/master/lua/queue.lua"
	rejoinGo  = "redlock/rejoin.go"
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
		{"internal/master/op.go", "rand.Read(id[:])", "copy(id[:], owner), rand.Reader"},
	}},
	{"sitting out", lock, "TestRuleRestartedMasterSitsOut", []edit{
		{rejoinGo, "s.SitsOut() && (", "s.SitsOut() && (true || "},
		{rejoinGo, "(cold || r.State.Age", "(true || r.State.Age"},
	}},
	{"the run_id check", lock, "TestLostStateNeverGivesTwoHolders", []edit{
		{stateLua, "forgot = id ~= stored_id", "forgot = not stored_id"},
	}},
	{"the max TTL in Extend", lock, "TestRuleExtendKeepsToTheMaxTTL", []edit{
		{"redlock/extend.go", "ttl, err := l.client.config.checkTTL(ttl)", "var err error"},
	}},
	{"the clock when few voters are heard", lock, "TestRuleFewVotersNeedTheClock", []edit{
		{rejoinGo, "cold || s.voting < g.blocking", "cold"},
	}},
	{"the since check in Admit", lock, "TestRuleAdmitChecksSince", []edit{
		{rejoinLua, "since ~= tonumber(ARGV[at])", "false"},
	}},
	{"the age read before the survey", lock, "TestRuleSurveyFollowsTheAgeRead", []edit{
		{rejoinGo, "answers := g.askAll(master.Survey())", ""},
		{rejoinGo, "before := ", "answers := g.askAll(master.Survey())\ncold := g.mayBeCold()\nbefore := "},
		{rejoinGo, "return g.mayAdmit(r.State)", "return true"},
		{rejoinGo, "cold := g.mayBeCold() && !s.refused", ""},
	}},
	{"waiting for a majority of voters", lock, "TestRuleFirstAcquireWaitsForVoters", []edit{
		{"redlock/group.go", "if g.ready.Load() {\n\t\treturn nil", "if true {\n\t\treturn nil"},
	}},
	{"the old validity in Extend", lock, "TestRuleExtendNeedsTheOldValidity", []edit{
		{"redlock/extend.go", "if err := l.checkAt(now); err != nil {", "if err := l.cause; err != nil {"},
	}},
	{"Release after Acquire", lock, "TestRuleReleaseFollowsAcquire", []edit{
		{"internal/master/lanes.go", "m.lanes.busy[op.attempt.order] {", "false {"},
	}},
	{"a refill not counting", lock, "TestRuleRefillDoesNotCount", []edit{
		{heldLua, "answer = REFILLED", "answer = OK"},
	}},
	{"validity from the request", lock, "TestRuleValidityCountsFromTheRequest", []edit{
		{"redlock/attempt.go", "until: start.Add(", "until: c.config.clock.Now().Add("},
	}},
	{"the key check in Release", lock, "TestRuleReleaseChecksTheKey", []edit{
		{lockLua, "if values[n] and string.find", "if true or string.find"},
	}},
	{"the key check in a lone Release", lock, "TestRuleReleaseChecksTheKey", []edit{
		{aloneLua, "string.find(value, attempt, 1, true) == 1", "true"},
	}},
	{"sitting out in a lone Acquire", lock, "TestRuleEveryPathKeepsToTheFloorAndSitsOut", []edit{
		{aloneLua, "if not since and ARGV[4] == 'acquire_each'", "if ARGV[4] == 'acquire_each'"},
	}},
	{"the floor in a lone Acquire", lock, "TestRuleEveryPathKeepsToTheFloorAndSitsOut", []edit{
		{aloneLua, "vote <= tonumber(floor)", "false"},
	}},
	{"the floor in a set's Acquire", lock, "TestRuleEveryPathKeepsToTheFloorAndSitsOut", []edit{
		{lockLua, "counted = floor + 1, 0", "counted = 1, 0"},
	}},
	{"one vote for each server", lock, "TestRuleOneServerHasOneVote", []edit{
		{"redlock/round.go", "other.ID == r.State.ID", "false"},
	}},
	{"the group's size", lock, "TestWrongListOfMastersEndsAWait", []edit{
		{stateLua, "size ~= group_size", "false"},
	}},
	{"the wall clock in validity", lock, "TestStoppedHolderIsLostForGood", []edit{
		{"clock/clock.go", "time.Duration(t.Wall-now.Wall)", "time.Hour"},
	}},
	{"the local timer", lock, "TestContextEndsBeforeTheNextGrantWhileRenewalHangs", []edit{
		{"redlock/lease.go", "AfterFunc(next, l.tick)", "AfterFunc(next, func() {})"},
	}},
	{"the order of the queue", lock, "TestWaitersAreServedInOrderOfArrival", []edit{
		{queueLua, "call('ZRANGE', queue, '0', '0')", "call('ZRANGE', queue, '-1', '-1')"},
		{queueLua, "earliest < ticket", "earliest > ticket"},
	}},
	{"a set's waiter standing aside", lock, "TestHolderGetsAFreeNameThatAWaitingSetWants", []edit{
		{"redlock/wait.go", "len(q.request.names) > 1 &&", "false &&"},
	}},
	{"a settled token in Leader", "./election", "TestLeaderDoesNotReportAVoteThatMayBeOutbid", []edit{
		{"election/leader.go", "case !holder.Settled:", "case false:"},
	}},
}
