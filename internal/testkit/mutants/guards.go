package main

const (
	sqlTests = "./examples/sqltest"

	fileGo = "fencing/filefence/filefence.go"
	idleGo = "fencing/sqlfence/idle.go"
	sqlGo  = "fencing/sqlfence/sqlfence.go"
)

var noRefusal = []edit{{"fencing/token.go", "if token < highest {", "if false {"}}

var guardMutants = []mutant{
	{"the guard's refusal in memory", "./fencing", "TestContract", noRefusal},
	{"the guard's refusal over HTTP", "./fencing/httpfence", "TestContract", noRefusal},
	{"the guard's refusal in a file", "./fencing/filefence", "TestContract", noRefusal},
	{"the guard's refusal in SQL", sqlTests, "TestContract", noRefusal},
	{"the guard's refusal in Redis", "./fencing/redisfence", "TestContract", []edit{
		{"fencing/redisfence/fence.lua", "if below(token, highest) then", "if false then"},
	}},
	{"the guard's turn over HTTP", "./fencing/httpfence", "TestRequestsForOneResourceDoNotInterleave", []edit{
		{"fencing/memory.go", "NewWeighted(1)", "NewWeighted(1000)"},
	}},
	{"the guard's fences kept when it is full", "./fencing/httpfence", "TestFullGuardRefusesNewResourcesAndForgetsNone", []edit{
		{"fencing/memory.go", `return fmt.Errorf("%w: the limit is %d", ErrFull, g.maxResources)`, "clear(g.fences); _ = fmt.Sprint()"},
	}},
	{"the guard's fence on disk before the file", "./fencing/filefence", "TestKillAtAnyPoint", []edit{
		{fileGo, "err = t.replace(t.path+fenceSuffix,", "defer t.replace(t.path+fenceSuffix,"},
	}},
	{"the guard's atomic replace", "./fencing/filefence", "TestKillAtAnyPoint", []edit{
		{fileGo, "t.replace(t.path, data, perm)", "os.WriteFile(t.path, data, perm)"},
	}},
	{"the guard's token committed before the work", sqlTests, "TestFailureRollsBackTheWorkButNotTheToken", []edit{
		{sqlGo, "case raised:", "case raised && false:"},
	}},
	{"the guard's idle timeout on PostgreSQL", sqlTests, "TestServerEndsAPausedHolder", []edit{
		{idleGo, "g.dialect != Postgres", "true"},
	}},
	{"the guard's idle timeout on MySQL", sqlTests, "TestServerEndsAPausedHolder", []edit{
		{idleGo, "g.dialect != MySQL", "true"},
	}},
}
