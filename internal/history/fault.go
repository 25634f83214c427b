package history

import (
	"fmt"
	"time"
)

// A FaultKind is a sort of harm. The names are part of the stored format and
// of the command line.
type FaultKind string

// The kinds of fault.
const (
	Kill         FaultKind = "kill"          // kill -9 of masters, which restart with their data
	RestartEmpty FaultKind = "restart-empty" // the same, with no data
	RestartOld   FaultKind = "restart-old"   // the same, with an old snapshot
	Flush        FaultKind = "flush"         // FLUSHALL
	PauseMaster  FaultKind = "pause-master"
	MajorityDown FaultKind = "majority-down"
	Disconnect   FaultKind = "disconnect" // containers leave their network
	ClockStep    FaultKind = "clock-step" // masters' wall clocks jump by Step, and back at the end
	Partition    FaultKind = "partition"
	Latency      FaultKind = "latency"
	LostReplies  FaultKind = "lost-replies"
	PauseClient  FaultKind = "pause-client" // a holder is stopped until its lease is over
	KillClient   FaultKind = "kill-client"  // kill -9 of a holder
	Drift        FaultKind = "drift"        // a client's clock runs at Rate, within the allowance
	FarDrift     FaultKind = "far-drift"    // the same, beyond the allowance

	RollingRestart  FaultKind = "rolling-restart" // one master's turn, as all restart empty one after another
	Failover        FaultKind = "failover"        // to a replica that lags, and back, behind one address
	FullMaster      FaultKind = "full-master"     // out of memory
	RotatedPassword FaultKind = "rotated-password"
	ForgottenFlows  FaultKind = "forgotten-flows" // open connections go dead, and new ones work
)

// FaultKinds lists every kind.
func FaultKinds() []FaultKind {
	return []FaultKind{
		Kill, RestartEmpty, RestartOld, Flush, PauseMaster, MajorityDown, Disconnect, ClockStep,
		Partition, Latency, LostReplies, PauseClient, KillClient, Drift, FarDrift,
		RollingRestart, Failover, FullMaster, RotatedPassword, ForgottenFlows,
	}
}

// LosesState reports whether masters forget what they had acknowledged.
func (k FaultKind) LosesState() bool {
	return k == RestartEmpty || k == RestartOld || k == Flush || k == RollingRestart || k == Failover
}

// BreaksClocks reports whether a clock does what no lease can allow for.
func (k FaultKind) BreaksClocks() bool { return k == ClockStep || k == FarDrift }

// Lasting reports whether the fault is a trait of one client for a whole run.
func (k FaultKind) Lasting() bool { return k == Drift || k == FarDrift }

// A Fault is one harm. Its span starts before it was done and ends after it
// was undone.
type Fault struct {
	Kind FaultKind `json:"kind"`
	Span
	Masters []int         `json:"masters,omitempty"`
	Clients []int         `json:"clients,omitempty"`
	Step    time.Duration `json:"step,omitempty"`
	Rate    float64       `json:"rate,omitempty"`
	Detail  string        `json:"detail,omitempty"`
	Error   string        `json:"error,omitempty"` // why it did not fire, was not undone, or was not planned
	// Remember lists, where state is lost, the masters that surely still know of
	// a grant. No cold start can be taken on them.
	Remember []int `json:"remember,omitempty"`
	// Unaware lists those that are known to have heard of no grant, lost state or not.
	Unaware []int `json:"unaware,omitempty"`
}

// Fired reports whether the fault may have done any harm.
func (f Fault) Fired() bool { return len(f.Masters)+len(f.Clients) > 0 }

// What describes the fault without its times.
func (f Fault) What() string {
	s := string(f.Kind)
	if len(f.Masters) > 0 {
		s += fmt.Sprintf(" masters %v", f.Masters)
	}
	if len(f.Clients) > 0 {
		s += fmt.Sprintf(" clients %v", f.Clients)
	}
	if f.Step != 0 {
		s += fmt.Sprintf(" by %v", f.Step)
	}
	if f.Rate != 0 {
		s += fmt.Sprintf(" at rate %v", f.Rate)
	}
	if f.Detail != "" {
		s += fmt.Sprintf(" %q", f.Detail)
	}
	return s
}

func (f Fault) String() string {
	s := fmt.Sprintf("%s..%s %s", Seconds(f.Start), Seconds(f.End), f.What())
	if f.Error != "" {
		s += fmt.Sprintf(": failed: %q", f.Error)
	}
	return s
}
