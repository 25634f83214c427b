package main

const checkers = "./internal/history/check"

var chaosMutants = []mutant{
	{"the limit on a probe in a rolling restart", checkers, "TestSteady", []edit{
		{"internal/history/check/steady.go", " && took <= limit:", ":"},
	}},
	{"the bound on a search's memory", checkers, "TestASearchEndsWhenItsMemoryIsUsedUp", []edit{
		{"internal/history/check/register.go", "info, steps.Load() >= 0", "info, true"},
	}},
	{"the chaos suite discarding an old report", "./chaos", "TestAFailedRerunLeavesNoOldReport", []edit{
		{"chaos/chaos.go", "p.discard(historyFile, reportFile)", "p.discard()"},
	}},
}
