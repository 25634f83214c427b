package main

const (
	pgxTests = "./contrib/pgxfence"
	s3Tests  = "./contrib/s3fence"
	sqlTests = "./examples/sqltest"

	fenceGo      = "fencing/fence.go"
	fenceLua     = "fencing/redisfence/fence.lua"
	fileGo       = "fencing/filefence/filefence.go"
	idleGo       = "fencing/sqlfence/idle.go"
	s3Go         = "contrib/s3fence/s3fence.go"
	s3FenceGo    = "contrib/s3fence/fence.go"
	s3RequestsGo = "contrib/s3fence/requests.go"
	sqlGo        = "internal/fencetable/transaction.go"
	sqlRowsGo    = "internal/fencetable/rows.go"
)

var noRefusal = []edit{{"fencing/token.go", "if token < highest {", "if false {"}}

var noProbe = edit{"contrib/s3fence/probe.go", "if g.probed.Load() {", "if true {"}

var guardMutants = []mutant{
	{"the guard's refusal in memory", "./fencing", "TestContract", noRefusal},
	{"the guard's refusal over HTTP", "./fencing/httpfence", "TestContract", noRefusal},
	{"the guard's refusal in a file", "./fencing/filefence", "TestContract", noRefusal},
	{"the guard's refusal in SQL", sqlTests, "TestContract", noRefusal},
	{"the guard's refusal in Redis", "./fencing/redisfence", "TestContract", []edit{
		{fenceLua, "if below(token, least) then", "if false then"},
	}},
	{"the guard's turn over HTTP", "./fencing/httpfence", "TestRequestsForOneResourceDoNotInterleave", []edit{
		{"fencing/memory.go", "parts := allParts", "parts := int64(1)"},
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
		{sqlGo, "case unrecorded, kind", "case unrecorded && false, kind"},
	}},
	{"the guard's idle timeout on PostgreSQL", sqlTests, "TestServerEndsAPausedHolder", []edit{
		{sqlGo, "t.dialect != Postgres", "true"},
	}},
	{"the guard's idle timeout on MySQL", sqlTests, "TestServerEndsAPausedHolder", []edit{
		{idleGo, "g.dialect != MySQL", "true"},
	}},

	{"the guard's refusal of a stale reader", "./fencing", "TestContract/ExclusiveAccessShutsOutAnOlderReader", []edit{
		{fenceGo, "least, next = f.Written,", "least, next = 0,"},
	}},
	{"the guard's refusal of a stale reader in Redis", "./fencing/redisfence", "TestContract/ExclusiveAccessShutsOutAnOlderReader", []edit{
		{fenceLua, "shared and written or highest", "shared and '0' or highest"},
	}},
	{"the guard's record of a reader", "./fencing", "TestContract/SharedReadShutsOutAnOlderWriter", []edit{
		{fenceGo, "max(f.Highest, token)", "f.Highest"},
	}},
	{"the guard's record of a reader in Redis", "./fencing/redisfence", "TestContract/SharedReadShutsOutAnOlderWriter", []edit{
		{fenceLua, "shared and below(highest, token)", "false"},
	}},
	{"the guard's record of a reader in SQL", sqlTests, "TestSharedTransactionCannotWrite", []edit{
		{sqlGo, "return next != fence, err", "return next != fence && false, err"},
	}},
	{"the guard's highest reader kept", "./fencing", "TestContract/SharedReadShutsOutAnOlderWriter", []edit{
		{fenceGo, "max(f.Highest, token)", "token"},
	}},
	{"the guard's highest reader kept in Redis", "./fencing/redisfence", "TestContract/SharedReadShutsOutAnOlderWriter", []edit{
		{fenceLua, "shared and below(highest, token)", "shared and token ~= written"},
	}},
	{"the guard's record of a write with a reader's token in Redis", "./fencing/redisfence", "TestContract/ExclusiveAccessShutsOutAnOlderReader", []edit{
		{fenceLua, "not shared and token ~= written", "not shared and token ~= highest"},
	}},
	{"the guard's turn between readers and a writer", "./fencing", "TestSharedCallsOverlapAndAWriterWaitsOnlyForThoseAhead", []edit{
		{"fencing/memory.go", "parts = 1", "parts = 0"},
	}},
	{"the guard's snapshot for a reader in SQL", sqlTests, "TestPausedReaderBlocksNobodyAndSeesNoLaterWrite", []edit{
		{"fencing/sqlfence/driver.go", ", Isolation: sql.LevelRepeatableRead", ""},
	}},
	{"the guard's record of the last writer in SQL", sqlTests, "TestBesideRelease1", []edit{
		{sqlRowsGo, "int64(next.Written), second", "int64(0), second"},
	}},
	{"the guard's format 2 in SQL, which release 1 refuses", sqlTests, "TestBesideRelease1", []edit{
		{sqlRowsGo, "format = twoRows", "format = oneRow"},
	}},
	{"the guard's format 2 in Redis, which release 1 refuses", "./fencing/redisfence", "TestBesideRelease1", []edit{
		{fenceLua, "'format', '2', 'token'", "'format', '1', 'token'"},
	}},
	{"the guard's format 2 in a file, which release 1 refuses", "./fencing/filefence", "TestBesideRelease1", []edit{
		{"fencing/filefence/format.go", "if f.Written != f.Highest {", "if false {"},
	}},

	{"pgxfence's refusal", pgxTests, "TestLostUpdate", noRefusal},
	{"pgxfence's turn beside sqlfence", pgxTests, "TestSqlfenceAndPgxfenceExcludeEachOther", []edit{
		{"internal/fencetable/statements.go", "DO UPDATE SET token = fence.token", "DO NOTHING"},
	}},
	{"pgxfence's snapshot for a reader", pgxTests, "TestPausedReaderBlocksNobodyAndSeesNoLaterWrite", []edit{
		{"contrib/pgxfence/driver.go", "IsoLevel: pgx.RepeatableRead, ", ""},
	}},

	{"s3fence's refusal", s3Tests, "TestLostUpdate", noRefusal},
	{"s3fence's condition on a fence", s3Tests, "TestNewHolderShutsOutAWriteOnItsWay", []edit{
		noProbe, {s3RequestsGo, "in.IfMatch = &etag", ""},
	}},
	{"s3fence's condition on a new fence", s3Tests, "TestFirstUseOnItsWayDoesNotLowerTheFence", []edit{
		noProbe, {s3RequestsGo, `in.IfNoneMatch = aws.String("*")`, ""},
	}},
	{"s3fence's new ETag for a read", s3Tests, "TestNewHolderShutsOutAWriteOnItsWay", []edit{
		{s3FenceGo, "next == old {", `next == old || old.etag != "" {`},
	}},
	{"s3fence's second check after a lost race", s3Tests, "TestNewHolderShutsOutAWriteOnItsWay", []edit{
		{s3FenceGo, "fencing.Exclusive); err != nil {", "fencing.Exclusive); false {"},
	}},
	{"s3fence's care after a lost reply", s3Tests, "TestLostReply/ThenItsOwnWrite", []edit{
		{s3FenceGo, "case resent && ", "case resent && false && "},
	}},
	{"s3fence's data kept after an unknown outcome", s3Tests, "TestWriteWithNoAnswerKeepsItsData", []edit{
		{s3Go, "case errors.Is(err, fencing.ErrStale):", "default:"},
	}},
	{"s3fence's sweep of older data only", s3Tests, "TestNextHolderDeletesOnlyWhatOlderOnesLeft", []edit{
		{"contrib/s3fence/data.go", "data.token() < token", "data.token() <= token"},
	}},
	{"s3fence's trial of the store", s3Tests, "TestStoreWithoutConditionsIsRefused", []edit{noProbe}},
}
