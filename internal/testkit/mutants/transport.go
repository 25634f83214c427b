package main

const (
	healthGo = "internal/transport/health.go"
	repeatGo = "internal/transport/outbox/repeat.go"
)

// transportMutants are the rules of the driver and the transport.
var transportMutants = []mutant{
	{"Close sparing a busy lease", lock, "TestCloseKeepsTheLockWhileDoRuns", []edit{
		{"internal/protocol/release.go", "if l.Busy {", "if false {"},
	}},
	{"a late release being no loss", lock, "TestDoThatEndedInTimeIsNotLostByASlowRelease", []edit{
		{"internal/protocol/release.go", " && l.until.Left(c.now.Lease) > 0", ""},
	}},
	{"a newcomer passing a sleeper", lock, "TestNewcomerIsNotKeptBehindAWaiterThatSleepsAfterAnOutage", []edit{
		{"internal/protocol/line.go", "first.asleep != nil &&", "false &&"},
	}},
	{"the max hold in Until", lock, "TestTimingMaxHoldBoundsUntilAndTheContext", []edit{
		{"internal/protocol/lease.go", "l.holdLeft() < l.until.Left(now)", "false"},
	}},
	{"a call's context ending", lock, "TestReleaseAndCloseOutlastAStalledCredentialsProvider", []edit{
		{"internal/transport/lanes.go", "context.WithCancel(m.ctx)", "context.Background(), func() {}"},
	}},
	{"the logger's own goroutine", lock, "TestLocksGoOnWhileTheLoggerAndTheObserverBlock", []edit{
		{"redlock/reports.go", "r.logged.add(func() {\n\t\tswitch", "func(f func()) { f() }(func() {\nswitch"},
	}},

	{"dropping idle connections", lock, "TestTimingForgottenFlowsCostOneTimeout", []edit{{healthGo, "h.redial = true", ""}}},
	{"ending a condemned subscription", lock, "TestTimingSilentSubscriptionIsReplaced", []edit{{healthGo, "h.resubscribe()", ""}}},
	{"a repeated Release being no loss", lock, "TestRuleRepeatedReleaseIsNoLoss", []edit{{repeatGo, "reply.Status = wire.OK", ""}}},
	{"a repeated Extend not counting", "./internal/transport/outbox", "TestRuleRepeatedExtendDoesNotCountWhatItMayHaveRefilled", []edit{
		{repeatGo, "*reply = wire.Failure(wire.ErrRepeated)", ""},
	}},
	{"leaving the wrong server", lock, "TestClientFollowsANameThatMoves/trusting", []edit{
		{healthGo, " || errors.Is(err, wire.ErrWrongServer)", ""},
	}},
	{"waiting out a rotated password", lock, "TestWaitOutlastsAPasswordRotation", []edit{
		{"internal/wire/errors.go", "rotated: true", "rotated: false"},
	}},
	{"making do with few connections", lock, "TestServerWithRoomForOneConnection", []edit{{healthGo, "return l.lastTook > 0\n", "return false\n"}}},
	{"passing over callers that have gone", lock, "TestCrowdThatGivesUpLeavesLittleWorkBehind", []edit{
		{"internal/protocol/acquire.go", "!next.callerIsLeaving()", "true"},
	}},
	{"a replica staying down between probes", lock, "TestMasterThatCannotWriteIsNotShownAsVoting/READONLY", []edit{
		{"internal/protocol/group.go", "now.unwritable = call.Err", ""},
	}},
	{"a Sentinel's share of the timeout", lock, "TestFirstTryPassesAFrozenSentinel", []edit{
		{"internal/transport/endpoint/client.go", "sentinelShare = 6", "sentinelShare = 1"},
	}},
}
