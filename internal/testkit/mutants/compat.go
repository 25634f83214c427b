package main

const besideRelease1 = "./internal/testkit/compat"

var compatMutants = []mutant{
	{"the wait for release 1's leases after an upgrade", besideRelease1, "TestCatchUpWaitsUntilRelease1sLeasesAreOver", []edit{
		{rejoinLua, "'mature', now + ARGV[at] * 1000", "'mature', now"},
	}},
	{"a wiped master's taking its group's format", besideRelease1, "TestEitherReleaseNoticesARestartAndEitherAdmits", []edit{
		{"internal/protocol/upgrade.go", "case c.group.format != 0:", "case false:"},
	}},
	{"release 1's name for a JSON field", besideRelease1, "TestCommandKeepsItsExitStatusesAndJSON", []edit{
		{"cmd/redfence/holders.go", `json:"waiters"`, `json:"waiting"`},
	}},
	{"release 1's short form of a flag", besideRelease1, "TestCommandKeepsItsFlags", []edit{
		{"cmd/redfence/claim.go", `"conflict-exit-code", "E"`, `"conflict-exit-code", ""`},
	}},
}
