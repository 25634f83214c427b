// Package scenario holds the situations in which the peers are measured, and runs them.
package scenario

import (
	"context"
	"time"

	"github.com/redfence/redfence/bench/internal/result"
)

// Settings are the choices that the user makes for a run.
type Settings struct {
	Duration time.Duration // of one measurement; some scenarios take several
	Rounds   int
	Hold     time.Duration // how long renewing leases are kept
	Masters  []string      // the user's own, if any
}

// A Scenario is one situation.
type Scenario struct {
	Name, Title, About string
	Columns            []result.Metric // what its table shows; the first also shows progress
	Compared           []result.Metric // those by which a peer can be ahead
	Peers              []string
	// Repeated lists the peers that run in every round. The others run in the first.
	Repeated []string
	// ExtraRounds follow each round, for peers so close that a few rounds cannot rank them.
	ExtraRounds int
	// Harmless says that it may run on the user's masters.
	Harmless bool
	// Heavy says that it stores so much that it runs there only when named.
	Heavy bool
	// Extra says that it is too long for a default run.
	Extra bool
	// SideBySide says that its trials mostly wait, and so run together with
	// all others of the kind.
	SideBySide bool

	run func(context.Context, *trial) (result.Figures, error)
}
