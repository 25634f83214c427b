package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/rig"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

// The names of the scenarios, besides those of [Callers] and [Goroutines].
const (
	Clients        = "clients-64"
	Contended      = "contended"
	HandOver       = "hand-over"
	Watchers       = "watchers"
	FewWaiters     = "few-waiters"
	FewWatchers    = "few-watchers"
	Overload       = "overload"
	Link           = "link-20ms"
	Frozen         = "one-frozen"
	Dead           = "two-dead"
	FrozenAndDead  = "frozen-and-dead"
	RollingRestart = "restart-rolling"
	RollingThree   = "restart-three"
	CatchUpForeign = "catchup-foreign"
	EmptyRestart   = "restart-empty"
	KilledHolder   = "killed-holder"
	ManyNames      = "rounds-names"
	ManyClients    = "rounds-clients"
	ColdStart      = "cold-start"
	Leases10k      = "leases-10k"
	Leases100k     = "leases-100k"
	Peers100k      = "peers-100k"
)

// Callers returns the name of the scenario with n callers on distinct names.
func Callers(n int) string { return fmt.Sprint("callers-", n) }

// Goroutines returns the name of the scenario with n goroutines of one client on one name.
func Goroutines(n int) string { return fmt.Sprint("goroutines-", n) }

// CatchUp returns the name of the scenario in which a master catches up on n leases.
func CatchUp(n int) string { return fmt.Sprint("catchup-", n) }

// Readers returns the name of the scenario in which a reader joins n others.
func Readers(n int) string { return fmt.Sprint("readers-", n) }

// Permits returns the name of the scenario with a semaphore of n permits.
func Permits(n int) string { return fmt.Sprint("permits-", n) }

// Waiters returns the name of the scenario in which clients wait for n permits, or with 0 for a lock.
func Waiters(n int) string { return fmt.Sprint("waiters-", n) }

// All returns the scenarios, in the order of the report.
func All() []Scenario {
	return slices.Concat(throughput(), waiting(), kinds(), faults(), catchUps(), protocol(), leases())
}

type (
	metrics = []result.Metric
	names   = []string
)

func everyLock() names {
	return names{peer.Redfence, peer.RedfenceFsync, peer.Redsync, peer.RedsyncTuned, peer.Etcd, peer.Redislock, peer.Rueidislock}
}

func distinctNames(name, title string, l load) Scenario {
	return Scenario{
		Name: name, Title: title, About: "Every cycle takes a new name.",
		Columns: metrics{
			result.Cycles, result.CycleP50, result.CycleP99, result.CycleWorst, result.Failed, result.Gap,
			result.Calls, result.Commands, result.ClientCPU, result.ServerCPU, result.Memory,
		},
		Compared: metrics{result.Cycles, result.CycleP99},
		Peers:    append(everyLock(), peer.Ceiling), Repeated: names{peer.Redfence, peer.RedsyncTuned}, Harmless: true,
		run: steady(l, 1),
	}
}

func throughput() []Scenario {
	alone := distinctNames(Callers(1), "1 caller", load{clients: 1, callers: 1})
	alone.ExtraRounds = 2
	together := func(n int) Scenario {
		return distinctNames(Callers(n), fmt.Sprintf("%d callers of one client", n), load{clients: 1, callers: n})
	}
	some := together(16)
	some.Repeated = nil // it has no target
	apart := distinctNames(Clients, "64 callers with a client each", load{clients: 64, callers: 64})
	apart.About += " No two callers can share a call, as with 64 processes."
	return []Scenario{alone, some, together(64), together(256), apart, {
		Name: Link, Title: "A 20 ms round trip",
		About: fmt.Sprintf("%d callers share one client, and pause for up to %v before each call, so that they are out of step. "+
			"The unit is an echo through the same proxy during the same load. etcd's members reach each other with no delay, which favours it.",
			linkCallers, linkRoundTrip),
		Columns: metrics{
			result.RoundTrips, result.RoundTrip, result.AcquireP50, result.AcquireP99, result.AcquireWorst,
			result.Cycles, result.Failed, result.Calls,
		},
		Compared: metrics{result.RoundTrips},
		Peers:    everyLock(),
		run:      slowLink,
	}, {
		Name: Overload, Title: humanize.Comma(crowd) + " callers of one client, beside renewing leases",
		About: fmt.Sprintf("The callers all start at once, and every cycle takes a new name. Meanwhile the client renews %d leases with a TTL of %v. "+
			"The usual rate is that of %d callers on the same client, just before.", crowdLeases, crowdTTL, usualCrowd),
		Columns: metrics{result.Cycles, result.UsualCycles, result.Lost, result.Failed, result.Gap, result.AcquireWorst},
		Peers:   names{peer.Redfence}, Harmless: true, Heavy: true,
		run: overload,
	}}
}

func waiting() []Scenario {
	peers := slices.Insert(everyLock(), 4, peer.RedsyncRetry)
	scenarios := []Scenario{{
		Name: Contended, Title: "16 contenders on one name",
		About: "Each has a client of its own, holds for 1 ms and asks again at once. The Jain index is 1 when all get equal shares, and 1/16 when one gets everything. " +
			"A library that lets its last holder win again saves the hand-over, and pays in the worst wait.",
		Columns: metrics{
			result.Cycles, result.AcquireP50, result.AcquireP99, result.AcquireWorst, result.Jain,
			result.Failed, result.Gap, result.TwoHolders, result.Calls, result.Commands,
		},
		Compared: metrics{result.Cycles, result.AcquireP99, result.Jain},
		Peers:    peers, Repeated: names{peer.Redfence, peer.RedsyncTuned, peer.RedsyncRetry}, Harmless: true,
		run: steady(load{clients: 16, callers: 16, oneName: true, hold: time.Millisecond}, 2),
	}, {
		Name: HandOver, Title: "A lone waiter",
		About:    "The time from the holder's call to release until the waiter has the lock. The acquire beside it is of a free name, after an equal pause.",
		Columns:  metrics{result.HandOverP50, result.HandOverP99, result.AcquireP50},
		Compared: metrics{result.HandOverP50},
		Peers:    peers, Repeated: names{peer.Redfence}, Harmless: true,
		run: handOver,
	}}
	for _, n := range []int{2, 1000} {
		scenarios = append(scenarios, Scenario{
			Name: Goroutines(n), Title: humanize.Comma(int64(n)) + " goroutines of one client on one name",
			About:    fmt.Sprintf("Each holds for 1 ms. A wait that lasts %v past the end of the trial counts as failed.", grace),
			Columns:  metrics{result.Calls, result.Commands, result.Cycles, result.AcquireP99, result.Failed, result.TwoHolders},
			Compared: metrics{result.Calls},
			Peers:    names{peer.Redfence, peer.RedsyncRetry, peer.Rueidislock}, Harmless: true,
			run: steady(load{clients: 1, callers: n, oneName: true, hold: time.Millisecond}, 1),
		})
	}
	return scenarios
}

func faults() []Scenario {
	quorums := names{peer.Redfence, peer.Redsync, peer.RedsyncTuned, peer.Etcd}
	columns := metrics{result.Cycles, result.CycleP50, result.CycleP99, result.HealthyP99, result.CycleWorst, result.Failed, result.Gap}
	rolling := metrics{result.Gap, result.Failed, result.Lost, result.Cycles, result.CycleP99, result.CycleWorst}
	callers := fmt.Sprintf("%d callers on distinct names, with %v for each call. ", faultCallers, faultDeadline)
	return []Scenario{{
		Name: Frozen, Title: "One master frozen",
		About: callers + "One server gets SIGSTOP under the load; in etcd it is a follower. " +
			"etcd's client goes on sending to it until a keep-alive fails, after 10 s at the soonest, so its trial is ten times as long. " +
			"Default redsync ignores the deadline, so its calls end late and do not fail. A lock on one master would grant nothing.",
		Columns: columns, Compared: metrics{result.Cycles, result.CycleP99, result.Failed},
		Peers: quorums, Repeated: names{peer.Redfence},
		run: degraded(10, testbed.Server.Pause),
	}, {
		Name: Dead, Title: "Two masters dead",
		About:   "The same, with two servers killed; in etcd they are followers.",
		Columns: columns, Compared: metrics{result.Cycles, result.CycleP99, result.Failed},
		Peers: quorums,
		run:   degraded(1, testbed.Server.Kill, testbed.Server.Kill),
	}, {
		Name: FrozenAndDead, Title: "One master frozen and one dead",
		About:   "The same, with one of each: every vote needs all three that are left.",
		Columns: columns, Compared: metrics{result.Cycles, result.CycleP99, result.Failed},
		Peers: names{peer.Redfence, peer.RedsyncTuned},
		run:   degraded(1, testbed.Server.Pause, testbed.Server.Kill),
	}, {
		Name: RollingRestart, Title: "A fast rolling restart",
		About: callers + fmt.Sprintf("Each server in turn is killed and started, %v after the one before answers. "+
			"The masters that store nothing come back empty. Another client of Redfence renews 100 leases meanwhile.", rollingPause),
		Columns: rolling, Compared: metrics{result.Gap, result.Failed},
		Peers: everyLock(),
		run:   rollingRestart(rig.Size),
	}, {
		Name: RollingThree, Title: "The same on three masters",
		Columns: rolling, Compared: metrics{result.Gap, result.Failed},
		Peers: names{peer.Redfence, peer.RedsyncTuned},
		run:   rollingRestart(3),
	}, {
		Name: EmptyRestart, Title: "A master restarts empty under a holder",
		About: "The holder reaches a bare majority. One of those servers loses its data and restarts, a rival that reaches all asks for the lock, " +
			"and the holder releases after a while (a second, by default). The history is staged, so this shows what can happen and not how often. " +
			"etcd's member stays down, since it cannot rejoin without its data. rueidislock ends a lease when it sees its connection break.",
		Columns: metrics{result.TwoHolders, result.Replacement}, Compared: metrics{result.TwoHolders},
		Peers: everyLock(),
		run:   emptyRestart,
	}, {
		Name: KilledHolder, Title: "Replacing a killed holder",
		About:   fmt.Sprintf("A process takes the lock with a TTL of %v, and gets SIGKILL at once.", killedTTL),
		Columns: metrics{result.Replacement}, Compared: metrics{result.Replacement},
		Peers: everyLock(),
		run:   killedHolder,
	}}
}

func kinds() (scenarios []Scenario) {
	ours, columns := names{peer.Redfence}, metrics{result.Cycles, result.UsualCycles, result.Commands, result.AcquireP99, result.Failed}
	for _, n := range []int{10, 1000} {
		scenarios = append(scenarios, Scenario{
			Name: Readers(n), Title: "One reader comes and goes beside " + humanize.Comma(int64(n)),
			About:   "The usual rate is that of plain locks, just before.",
			Columns: columns, Peers: ours, Repeated: ours, Harmless: true,
			run: besidePlain(load{clients: 1, callers: 1}, func(c *peer.Config) { c.Shared = true }, n),
		})
	}
	for _, n := range []int{10, 100, 1000} {
		scenarios = append(scenarios, Scenario{
			Name: Permits(n), Title: fmt.Sprintf("%d clients on %s permits", permitCallers, humanize.Comma(int64(n))),
			About:   fmt.Sprintf("Each holds for %v. The usual rate is that of plain locks on distinct names.", permitHold),
			Columns: columns, Peers: ours, Harmless: true,
			run: besidePlain(load{clients: permitCallers, callers: permitCallers, hold: permitHold}, func(c *peer.Config) { c.Permits = n }, 0),
		})
	}
	for n, what := range []string{"a lock", "a full semaphore of 1,000 permits"} {
		scenarios = append(scenarios, Scenario{
			Name: Waiters(1000 * n), Title: fmt.Sprintf("%d clients wait for %s", idleClients, what),
			Columns: metrics{result.CommandRate, result.ServingCPU}, Peers: ours,
			run: idleWaiters(idleClients, 1000*n),
		})
	}
	return append(scenarios, Scenario{
		Name: Watchers, Title: fmt.Sprintf("%d clients watch a leader", idleClients),
		Columns: metrics{result.CommandRate, result.ServingCPU}, Peers: ours,
		run: idleWatchers(idleClients),
	}, Scenario{
		Name: FewWaiters, Title: fmt.Sprintf("%d clients wait for a lock", fewClients),
		Columns: metrics{result.CommandRate, result.ServingCPU}, Peers: ours, Extra: true,
		run: idleWaiters(fewClients, 0),
	}, Scenario{
		Name: FewWatchers, Title: fmt.Sprintf("%d clients watch a leader", fewClients),
		Columns: metrics{result.CommandRate, result.ServingCPU}, Peers: ours, Extra: true,
		run: idleWatchers(fewClients),
	})
}

func catchUps() []Scenario {
	ours, columns := names{peer.Redfence}, metrics{result.CatchUp, result.Gap, result.Failed, result.CycleWorst}
	return []Scenario{{
		Name: CatchUp(100), Title: "A master catches up on 100 leases",
		About:   "It restarts empty while one caller takes locks. The time counts from when it answers again.",
		Columns: columns, Peers: ours, Repeated: ours,
		run: catchUp(100, 0),
	}, {
		Name: CatchUp(100_000), Title: "The same with 100,000 leases",
		Columns: columns, Peers: ours,
		run: catchUp(100_000, 0),
	}, {
		Name: CatchUpForeign, Title: "The same with 100 leases, beside a million foreign keys",
		About:   "The group has no prefix, so every key is looked at.",
		Columns: columns, Peers: ours, Extra: true,
		run: catchUp(100, 1_000_000),
	}}
}

func protocol() []Scenario {
	ours, columns := names{peer.Redfence}, metrics{result.OneRound, result.Cycles, result.Failed}
	return []Scenario{{
		Name: ManyNames, Title: "Acquires in one round: many names",
		About:   "256 callers share one client, with an observer that counts rounds.",
		Columns: columns, Peers: ours, Harmless: true,
		run: countRounds(load{clients: 1, callers: 256}),
	}, {
		Name: ManyClients, Title: "Acquires in one round: many clients",
		About:   "The same, with 64 callers that each have a client.",
		Columns: columns, Peers: ours, Repeated: ours, Harmless: true,
		run: countRounds(load{clients: 64, callers: 64}),
	}, {
		Name: ColdStart, Title: "Fifty clients on empty masters",
		About:   "The time from opening the first client until the first, and the last, has a lock of its own.",
		Columns: metrics{result.FirstLock, result.LastLock}, Compared: metrics{result.FirstLock},
		Peers: names{peer.Redfence, peer.RedsyncTuned}, Repeated: names{peer.Redfence, peer.RedsyncTuned},
		run: coldStart,
	}}
}

func leases() []Scenario {
	others := names{peer.RedsyncTuned, peer.Etcd, peer.Redislock, peer.Rueidislock}
	columns := metrics{
		result.Lost, result.HeldFor, result.LeaseBytes, result.Goroutines, result.GoroutineMax, result.HoldingCPU, result.ServingCPU,
	}
	return []Scenario{{
		Name: Leases10k, Title: "10,000 renewing leases",
		About: fmt.Sprintf("One client, a TTL of %v, renewed after each third. The benchmark renews for redsync and redislock, with a timer for each lease. "+
			"etcd renews one session for all its locks. The bytes include the client's connections, and goroutines are counted ten times a second. "+
			"These trials and the next run at the same time, each with its own process and servers.", leaseTTL),
		Columns: columns, Compared: metrics{result.Lost, result.LeaseBytes, result.HoldingCPU},
		Peers: append(names{peer.Redfence}, others...), Harmless: true, Heavy: true, SideBySide: true,
		run: renewing(10_000),
	}, {
		Name: Leases100k, Title: "100,000 renewing leases",
		About:   "The other locks are in `peers-100k`, which a default run leaves out: it takes over two minutes for each.",
		Columns: columns,
		Peers:   names{peer.Redfence}, Harmless: true, Heavy: true, SideBySide: true,
		run: renewing(100_000),
	}, {
		Name: Peers100k, Title: "100,000 renewing leases, one peer at a time",
		Columns: columns, Compared: metrics{result.Lost, result.LeaseBytes, result.HoldingCPU},
		Peers: append(names{peer.Redfence}, others...), Harmless: true, Extra: true,
		run: renewing(100_000),
	}}
}
