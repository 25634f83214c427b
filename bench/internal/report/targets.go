package report

import (
	"fmt"
	"io"
	"math"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/scenario"
)

// A target is a limit on one figure of Redfence.
type target struct {
	what    string
	bound   bound
	limit   float64
	measure measure
}

type bound string

const (
	atLeast bound = "≥"
	atMost  bound = "≤"
	below   bound = "<"
)

// A measure reports false if the run lacks what it needs.
type measure func(*result.Run) (float64, bool)

func (t target) metBy(v float64) bool {
	switch t.bound {
	case atLeast:
		return v >= t.limit
	case atMost:
		return v <= t.limit
	default:
		return v < t.limit
	}
}

func targets() []target {
	return []target{
		{"1 caller: cycles, × redsync-tuned", atLeast, 0.95, speedUp(1)},
		{"64 callers with a client each: cycles, × redsync-tuned", atLeast, 1.1, against(scenario.Clients, peer.RedsyncTuned, result.Cycles)},
		{"64 callers: cycles, × redsync-tuned", atLeast, 8.5, speedUp(64)},
		{"256 callers: cycles, × redsync-tuned", atLeast, 11, speedUp(256)},
		{"20 ms link: round trips an acquire, median", atMost, 1.35, figure(scenario.Link, result.RoundTrips)},
		{"100,000 callers: cycles, × the usual", atLeast, 0.5, within(scenario.Overload, result.Cycles, result.UsualCycles)},
		{"100,000 callers: renewing leases lost", atMost, 0, figure(scenario.Overload, result.Lost)},

		{"16 contenders: grants, × the faster polling redsync", atLeast, 1.2, againstPolling(result.Cycles)},
		{"16 contenders: commands a grant", atMost, 120, figure(scenario.Contended, result.Commands)},
		{"16 contenders: p99 wait, × that redsync's", atMost, 1.0 / 3, againstPolling(result.AcquireP99)},
		{"16 contenders: Jain index", atLeast, 0.99, figure(scenario.Contended, result.Jain)},
		{"Lone waiter: hand-over, × an acquire after an equal pause", atMost, 3, within(scenario.HandOver, result.HandOverP50, result.AcquireP50)},
		{"The same, × an acquire in a busy loop", atMost, 3, ratio(ours(scenario.HandOver, result.HandOverP50), ours(scenario.Callers(1), result.AcquireP50))},
		{"1,000 goroutines: calls a grant, × those of 2", atMost, 1, across(scenario.Goroutines(1000), scenario.Goroutines(2), result.Calls)},

		{"500 waiters: commands a second on each master", atMost, 2500, figure(scenario.Waiters(0), result.CommandRate)},
		{"500 watchers: commands a second on each master", atMost, 3500, figure(scenario.Watchers, result.CommandRate)},

		{"A reader beside 10: cycles, × a plain lock", atLeast, 0.8, within(scenario.Readers(10), result.Cycles, result.UsualCycles)},
		{"A reader beside 1,000: cycles, × a plain lock", atLeast, 0.8, within(scenario.Readers(1000), result.Cycles, result.UsualCycles)},
		{"100 permits: cycles, × plain locks", atLeast, 0.8, within(scenario.Permits(100), result.Cycles, result.UsualCycles)},
		{"1,000 permits: commands a grant, × those of 100", atMost, 1, across(scenario.Permits(1000), scenario.Permits(100), result.Commands)},
		{"Waiting for a semaphore: commands, × for a lock", atMost, 1, across(scenario.Waiters(1000), scenario.Waiters(0), result.CommandRate)},

		{"One frozen: failed calls", atMost, 0, figure(scenario.Frozen, result.Failed)},
		{"One frozen: p99, × healthy", atMost, 2, within(scenario.Frozen, result.CycleP99, result.HealthyP99)},
		{"Two dead: failed calls", atMost, 0, figure(scenario.Dead, result.Failed)},
		{"Two dead: p99, × healthy", atMost, 2, within(scenario.Dead, result.CycleP99, result.HealthyP99)},
		{"Rolling restart: longest gap, ms", atMost, 250, figure(scenario.RollingRestart, result.Gap)},
		{"Rolling restart: failed calls", atMost, 0, figure(scenario.RollingRestart, result.Failed)},
		{"Rolling restart: renewing leases lost", atMost, 0, figure(scenario.RollingRestart, result.Lost)},
		{"Catch-up on 100 leases, ms", atMost, 100, figure(scenario.CatchUp(100), result.CatchUp)},
		{"Catch-up on 100,000 leases, ms", atMost, 5000, figure(scenario.CatchUp(100_000), result.CatchUp)},
		{"Two holders, under contention and an empty restart", atMost, 0, twoHolders},

		{"Many names: acquires in one round, %", atLeast, 99, figure(scenario.ManyNames, result.OneRound)},
		{"Many clients: acquires in one round, %", atLeast, 99, figure(scenario.ManyClients, result.OneRound)},
		{"Fifty clients on empty masters: first lock, ms", atMost, 1000, figure(scenario.ColdStart, result.FirstLock)},

		{"10,000 leases: client CPU, × etcd's", atMost, 4, against(scenario.Leases10k, peer.Etcd, result.HoldingCPU)},
		{"100,000 leases: lost in two minutes", atMost, 0, heldInFull(figure(scenario.Leases100k, result.Lost))},
		{"100,000 leases: bytes each", below, 2048, heldInFull(figure(scenario.Leases100k, result.LeaseBytes))},
		{"100,000 leases: peak goroutines (a tenth of one each)", below, 10_000, heldInFull(figure(scenario.Leases100k, result.GoroutineMax))},
		{"Ten times the leases: client CPU, ×", atMost, 12, heldInFull(across(scenario.Leases100k, scenario.Leases10k, result.HoldingCPU))},
		{"Ten times the leases: bytes a lease, ×", atMost, 1.2, heldInFull(across(scenario.Leases100k, scenario.Leases10k, result.LeaseBytes))},
	}
}

func ours(name string, m result.Metric) result.Series { return series(name, peer.Redfence, m) }

func figure(name string, m result.Metric) measure {
	return func(r *result.Run) (float64, bool) { return r.Figure(ours(name, m)) }
}

func ratio(a, b result.Series) measure {
	return func(r *result.Run) (float64, bool) { return r.Ratio(a, b) }
}

func within(name string, a, b result.Metric) measure { return ratio(ours(name, a), ours(name, b)) }

func across(a, b string, m result.Metric) measure { return ratio(ours(a, m), ours(b, m)) }

func against(name, rival string, m result.Metric) measure {
	return ratio(ours(name, m), series(name, rival, m))
}

func speedUp(callers int) measure {
	return against(scenario.Callers(callers), peer.RedsyncTuned, result.Cycles)
}

// againstPolling compares with whichever redsync with a short retry granted more.
func againstPolling(m result.Metric) measure {
	return func(r *result.Run) (float64, bool) {
		rival := peer.RedsyncRetry
		retrying, ok := r.Figure(series(scenario.Contended, rival, result.Cycles))
		if !ok {
			return 0, false // redsync-tuned alone can stall on its own keys, and would flatter us
		}
		if tuned, _ := r.Figure(series(scenario.Contended, peer.RedsyncTuned, result.Cycles)); tuned > retrying {
			rival = peer.RedsyncTuned
		}
		return r.Ratio(ours(scenario.Contended, m), series(scenario.Contended, rival, m))
	}
}

func twoHolders(r *result.Run) (total float64, measured bool) {
	for _, t := range r.Trials {
		if n, ok := t.Figures[result.TwoHolders]; ok && (t.Peer == peer.Redfence || t.Peer == peer.RedfenceFsync) {
			total, measured = total+n, true
		}
	}
	return total, measured
}

// heldInFull keeps a short run, in which no lease could have expired, from meeting a target.
func heldInFull(m measure) measure {
	return func(r *result.Run) (float64, bool) {
		if held, _ := r.Figure(ours(scenario.Leases100k, result.HeldFor)); held < 120 {
			return 0, false
		}
		return m(r)
	}
}

func writeTargets(w io.Writer, run *result.Run) {
	rows := [][]string{{"Target", "Limit", "Measured", "Verdict"}}
	for _, t := range targets() {
		v, measured := t.measure(run)
		if !measured {
			continue
		}
		verdict, shown := "met", Number(v)
		if !t.metBy(v) {
			verdict = "**not met**"
			if shown == Number(t.limit) && math.Abs(v) < 1000 {
				shown = fmt.Sprintf("%.5g", v) // rounding would hide the miss
			}
		}
		rows = append(rows, []string{t.what, string(t.bound) + " " + Number(t.limit), shown, verdict})
	}
	fmt.Fprint(w, "### Targets\n\n")
	if missing := len(targets()) - (len(rows) - 1); missing > 0 {
		fmt.Fprintf(w, "This run did not measure %d of the %d targets.\n\n", missing, len(targets()))
	}
	if len(rows) > 1 {
		writeTable(w, rows, 1)
	}
}
