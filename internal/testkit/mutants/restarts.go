package main

const credit = "TestSitOutCountsFromTheStartOnlyWithTheState"

var restartMutants = []mutant{
	{"a new pass for a master that can write again", lock, "TestMastersThatWereFullDuringTheirSitOutAreAdmitted", []edit{
		{"internal/protocol/group.go", "|| before.unwritable != nil && now.unwritable == nil) {", ") {"},
	}},
	{"a failover counting as a loss", lock, "TestFailoverAndBackIsALossAndABackupIsNot", []edit{
		{examineLua, "has_evicted or was_replica and", "has_evicted or false and"},
	}},
	{"an eviction counting as a loss", lock, "TestAMasterThatHasEvictedHasForgotten", []edit{
		{examineLua, "has_evicted = evicted ~= '0'", "has_evicted = false"},
	}},
	{"damage counting as a loss", lock, "TestDamagedStateNeverGivesABadToken", []edit{
		{stateLua, "local sound = size and", "floor = floor and math.max(floor, 0)\nlocal sound = size and"},
	}},
	{"no credit for an empty master", lock, credit, []edit{
		{examineLua, "if run_id and not trust_id and sound and", "if not trust_id and"},
	}},
	{"no credit for a replica", lock, credit, []edit{
		{examineLua, " and not was_replica then", " then"},
	}},
	{"the word on wiped masters", lock, "TestAClientThatKnewTheGroupLeavesWord", []edit{
		{examineLua, "if since and writes and known_ttl > 0", "if false and known_ttl > 0"},
	}},
	{"a second release following the first", lock, "TestMeetingOnesOwnKeyDoesNotMakeItsReleaseLookLost", []edit{
		{"internal/protocol/release.go", "request := l.free()", "request := l.free()\nc.freed.addAfter(request)"},
	}},
	{"looking writing nothing", lock, "TestLookingStartsNoGroup", []edit{
		{examineLua, "local writes = role == 'a'", "local writes = true"},
	}},
	{"a long TTL counting while it is in use", lock, "TestLongTTLLengthensSitOutsOnlyWhileItIsInUse", []edit{
		{rejoinLua, "type(left) ~= 'number' or left > usual", "false"},
	}},
}
