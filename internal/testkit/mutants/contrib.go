package main

const (
	gocronTests = "./contrib/gocronlock"
	gocronGo    = "contrib/gocronlock/gocronlock.go"
	kubeTests   = "./contrib/kubelock"
	kubeGo      = "contrib/kubelock/kubelock.go"
)

var contribMutants = []mutant{
	{"gocronlock's min hold", gocronTests, "TestSkewedSchedulersRunEachTickOnce", []edit{
		{gocronGo, "WithMinHold(defaultMinHold)", "WithMinHold(0)"},
	}},
	{"gocronlock's renewal", gocronTests, "TestLongJobKeepsItsLock", []edit{
		{gocronGo, "redlock.WithAutoRenew(), ", ""},
	}},
	{"gocronlock's one run in a process", gocronTests, "TestStaleRunNeverGetsTheNextRunsToken", []edit{
		{gocronGo, "; running {", "; running && false {"},
	}},

	{"kubelock's one lease for a term", kubeTests, "TestLostTermIsNotResumed", []edit{
		{kubeGo, "if l.current().lease != nil {", "if false {"},
	}},
	{"kubelock's keeping the lock after a failed renewal", kubeTests, "TestCutLeaderStopsBeforeItsSuccessorStarts/silent", []edit{
		{kubeGo, " || t.failing {", " {"},
	}},
	{"kubelock's keeping the lock without ReleaseOnCancel", kubeTests, "TestLockStaysTakenWithoutReleaseOnCancel", []edit{
		{kubeGo, "_, _ = t.lease.Detach()", ""},
	}},
}
