package main

const (
	command = "./cmd/redfence"

	doctorGo    = "cmd/redfence/internal/doctor/master.go"
	jobGo       = "cmd/redfence/internal/runner/job_unix.go"
	nestGo      = "cmd/redfence/internal/nest/nest.go"
	regroupGo   = "internal/protocol/regroup.go"
	superviseGo = "cmd/redfence/internal/runner/supervise.go"
)

var commandMutants = []mutant{
	{"the runner's TERM", command, "TestScripts/run_cut_off", []edit{
		{superviseGo, "s.job.terminate()", ""},
	}},
	{"the runner's KILL before the lease ends", command, "TestScripts/run_cut_off", []edit{
		{"cmd/redfence/internal/runner/schedule.go", "lease.Until().Add(-s.margin)", "lease.Until().Add(lease.TTL())"},
		{superviseGo, "ctx.Err() != nil {", "false {"},
	}},
	{"the runner ending what a command leaves", command, "TestScripts/run_group", []edit{
		{jobGo, "errors.Is(syscall.Kill(-j.pid, 0), syscall.ESRCH)", "errors.Is(nil, nil)"},
	}},
	{"the runner's watchdog", command, "TestScripts/run_group", []edit{
		{"cmd/redfence/internal/runner/watchdog_unix.go", "now + time.Until(killAt)", "now + time.Hour"},
	}},
	{"the runner replacing its watchdog", command, "TestScripts/run_watchdog", []edit{
		{jobGo, "return j.watchdog.revive()", "return nil"},
	}},
	{"the runner ending strays", command, "TestScripts/run_strays", []edit{
		{superviseGo, "s.job.abandon()", ""},
	}},
	{"the runner re-entering only a run that lives", command, "TestScripts/run_nested", []edit{
		{nestGo, "return !alive(r.PID)", "return false"},
	}},
	{"the runner re-entering only a token that still holds", command, "TestScripts/run_nested", []edit{
		{nestGo, "h.Token == r.Token", "h.Token != 0"},
	}},
	{"the runner re-entering only with every name", command, "TestScripts/run_nested", []edit{
		{nestGo, "len(held) < len(names)", "len(names) == 0"},
	}},
	{"the runner re-entering a reader only to read", command, "TestScripts/run_shared", []edit{
		{nestGo, "r.Shared && !w.Shared", "false"},
	}},
	{"acquire releasing a lock whose handle nobody got", command, "TestScripts/acquire", []edit{
		{"cmd/redfence/internal/runner/handover.go", "if _, failed :=", "return err; if _, failed :="},
	}},
	{"the runner's hold", command, "TestTenRunnersRunTheJobOnce", []edit{
		{"cmd/redfence/internal/runner/runner.go", "time.Now().Add(r.HoldAtLeast)", "time.Now()"},
	}},
	{"regroup's second look at its seals", "./cmd/redfence/internal/admin", "TestALeavingMasterThatLosesItsSealRestartsTheWait", []edit{
		{regroupGo, "case now.State.ID == seal.ID && sizeIn(now) == wire.Regrouping && now.State.Since == seal.Since:", "case true:"},
	}},
	{"abort's final seals", "./cmd/redfence/internal/admin", "TestNoAbortOnceAnOpenMayHaveArrived", []edit{
		{regroupGo, "wire.Finalize(r.seals[i].State)", "wire.Probe()"},
	}},
	{"abort's check that a voter forgot nothing", "./cmd/redfence/internal/admin", "TestAMasterThatRestartedWhileSealedSitsOutAfterAnAbort", []edit{
		{"internal/wire/lua/regroup.lua", "before and sits_out_since(call('HGET', state, 'stood'))", "before"},
	}},
	{"ready's doubt of silent masters", command, "TestScripts/ready", []edit{
		{"cmd/redfence/internal/admin/await.go", "m.State == redlock.Down && !isAbsent(m.Err)", "false"},
	}},
	{"regroup's seal check on opening", "./cmd/redfence/internal/admin", "TestALateOpenDoesNotApplyToALaterSeal", []edit{
		{"internal/wire/lua/regroup.lua", "size == SEALED and sits_out_since(ARGV[at + 1]) and id == ARGV[at + 2]", "true"},
	}},
	{"regroup's floor from the clock", "./cmd/redfence/internal/admin", "TestTheFloorIsPastTheClockWhenNoCounterIsHeard", []edit{
		{regroupGo, "max(s.highest, s.clock, summarize(r.seals).clock)", "s.highest"},
	}},
	{"doctor's eviction check", command, "TestScripts/doctor", []edit{
		{doctorGo, `policy != "noeviction"`, "false"},
	}},
	{"doctor's persistence check", command, "TestScripts/doctor", []edit{
		{doctorGo, "if !e.TrustPersistence {", "if true {"},
	}},
}
