// Package scenario holds the situations in which the peers are measured, and runs them.
package scenario

import (
	"context"
	"fmt"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

// Settings are the choices that the user makes for a run.
type Settings struct {
	Duration time.Duration // of one measurement; some scenarios take two
	Rounds   int
	Hold     time.Duration // how long renewing leases are kept
	Masters  []string      // the user's own, if any
}

// A Scenario is one situation.
type Scenario struct {
	Name, Title, About string
	Columns            []result.Metric // what its table shows; the first also shows progress
	Peers              []string
	// Repeated lists the peers that run in every round. The others run in the first.
	Repeated []string
	// Harmless says that it may run on the user's masters.
	Harmless bool
	// Heavy says that it stores so much that it runs there only when named.
	Heavy bool
	// Extra says that it is too long for a default run.
	Extra bool
	// SideBySide says that its trials mostly wait, each in a process of its
	// own, and so run together with all others of the kind.
	SideBySide bool

	run func(context.Context, *trial) (result.Figures, error)
}

// Callers returns the name of the scenario with n callers on distinct names.
func Callers(n int) string { return fmt.Sprint("callers-", n) }

// All returns the scenarios, in the order of the report.
func All() []Scenario { return throughput() }

// CallerCounts returns the sizes of the scenarios on distinct names.
func CallerCounts() []int { return []int{1, 16, 64, 256} }

func throughput() (scenarios []Scenario) {
	peers := []string{peer.Redfence, peer.RedfenceFsync, peer.Redsync, peer.RedsyncTuned, peer.Etcd, peer.Redislock, peer.Rueidislock, peer.Ceiling}
	for _, n := range CallerCounts() {
		scenarios = append(scenarios, Scenario{
			Name: Callers(n), Title: fmt.Sprintf("Callers on distinct names: %d", n),
			Columns: []result.Metric{
				result.Cycles, result.CycleP50, result.CycleP99, result.CycleWorst, result.Failed, result.Gap,
				result.Calls, result.Commands, result.ClientCPU, result.ServerCPU, result.Memory,
			},
			Peers: peers, Repeated: peers, Harmless: true,
			run: steady(load{clients: 1, callers: n}, 1),
		})
	}
	return scenarios
}
