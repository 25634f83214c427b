package main

const (
	gocronTests = "./contrib/gocronlock"
	gocronGo    = "contrib/gocronlock/gocronlock.go"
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
}
