// Package fault draws a schedule of faults from a seed, and injects it.
package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
	"github.com/redfence/redfence/quorum"
)

// Config is all that a schedule depends on.
type Config struct {
	Seed      uint64
	Kinds     []history.FaultKind
	Workloads []string
	Masters   int
	Clients   int
	Duration  time.Duration
	MaxTTL    time.Duration // the unit of every length, so that faults and leases stay in proportion
	Slow      bool          // the backend needs longer to stop and start a master
}

// A Plan is the faults of one run.
type Plan struct {
	// Opening runs first and alone: a rolling restart while nothing else is wrong.
	Opening []Step
	// The tracks run side by side, so that faults of masters, of the network and
	// of clients combine. The steps of one track run one after another.
	Tracks [][]Step
	// Drifts last for the whole run.
	Drifts []history.Fault
}

// A Step is one planned fault. Its span is when it is due.
type Step struct {
	history.Fault
	Links     []Link
	Condition network.Condition
	Workload  string        // a fault of a client hits the next holder in this workload
	Lag       time.Duration // of a failover's replica
	Rest      time.Duration // follows the fault, however late that ends
	Reset     bool          // forgotten flows are reset, not silent
}

// A Link leads from a client to a master.
type Link struct{ Client, Master int }

var tracks = [][]history.FaultKind{
	{
		history.Kill, history.RestartEmpty, history.RestartOld, history.Flush,
		history.PauseMaster, history.MajorityDown, history.Disconnect, history.ClockStep,
		history.RollingRestart, history.Failover, history.FullMaster, history.RotatedPassword,
	},
	{history.Partition, history.Partition, history.Latency, history.LostReplies, history.ForgottenFlows},
	{history.PauseClient, history.PauseClient, history.KillClient},
}

// Family picks what a seed tests by default: lost state for two seeds in
// three, and broken clocks for the rest. Both together would leave little that
// the lock promises.
func Family(seed uint64) []history.FaultKind {
	if seed%3 == 0 {
		return slices.DeleteFunc(history.FaultKinds(), history.FaultKind.LosesState)
	}
	return slices.DeleteFunc(history.FaultKinds(), history.FaultKind.BreaksClocks)
}

// Draw returns the plan for config, which is always the same.
func Draw(config Config) Plan {
	var plan Plan
	for i, kinds := range tracks {
		d := dice{config, rand.New(rand.NewPCG(config.Seed, uint64(i)))}
		if steps := d.track(kinds, config.Slow && i == 0); len(steps) > 0 {
			plan.Tracks = append(plan.Tracks, steps)
			config.Duration = max(config.Duration, steps[len(steps)-1].End) // the later tracks keep it company
		}
	}
	if slices.Contains(config.Kinds, history.RollingRestart) {
		plan.Opening = dice{config, rand.New(rand.NewPCG(config.Seed, uint64(len(tracks)+1)))}.roll(config.MaxTTL / 2)
		plan.Opening[config.Masters-1].Rest = 2 * check.SteadyLimit(config.MaxTTL) // for the last calls that are judged
	}
	plan.Drifts = dice{config, rand.New(rand.NewPCG(config.Seed, uint64(len(tracks))))}.drifts()
	return plan
}

type dice struct {
	Config
	*rand.Rand
}

// ttls returns a time between two multiples of the max TTL.
func (d dice) ttls(least, most float64) time.Duration {
	return time.Duration((least + d.Float64()*(most-least)) * float64(d.MaxTTL)).Round(time.Millisecond)
}

// some returns between least and most of the numbers below n.
func (d dice) some(n, least, most int) []int {
	return slices.Sorted(slices.Values(d.Perm(n)[:least+d.IntN(most-least+1)]))
}

// track deals from a shuffled deck, so that every kind comes up before any
// repeats. It deals the first deck whole, even past the duration.
func (d dice) track(kinds []history.FaultKind, slow bool) []Step {
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k history.FaultKind) bool { return !slices.Contains(d.Kinds, k) })
	var steps []Step
	for dealt, at := 0, d.ttls(0.1, 0.8); len(kinds) > 0; dealt, at = dealt+1, at+d.ttls(0.5, 1.5) {
		turn := dealt % len(kinds)
		if turn == 0 {
			d.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		next := d.steps(kinds[turn], at)
		step := next[len(next)-1]
		if at = step.End; at > d.Duration && dealt >= len(kinds) {
			break
		}
		steps = append(steps, next...)
		if len(step.Masters) >= quorum.Blocking(d.Masters) && step.Kind != history.ClockStep {
			at += d.MaxTTL // they sit out, and a fault tests little while nothing is granted
		}
		if slow {
			at += 2 * time.Second
		}
	}
	return steps
}

func (d dice) steps(kind history.FaultKind, at time.Duration) []Step {
	if kind == history.RollingRestart {
		return d.roll(at)
	}
	step, length := d.step(kind)
	step.Span = history.Span{Start: at, End: at + length}
	return []Step{step}
}

// roll wipes every master in turn, all within about a max TTL: too fast for any
// to sit out. Each turn is a fault of its own, so that the record shows which
// masters knew of a grant by then, and a roll excuses no cold start.
func (d dice) roll(at time.Duration) (steps []Step) {
	rest := d.MaxTTL / time.Duration(d.Masters)
	for _, master := range d.Perm(d.Masters) {
		steps = append(steps, Step{
			Fault: history.Fault{Kind: history.RollingRestart, Span: history.Span{Start: at, End: at}, Masters: []int{master}},
			Rest:  rest,
		})
		at += rest
	}
	return steps
}

func (d dice) step(kind history.FaultKind) (s Step, length time.Duration) {
	s.Kind, length = kind, d.ttls(0.3, 1.2)
	majority := quorum.Majority(d.Masters)
	minority := max(1, d.Masters-majority)
	switch kind {
	case history.Kill, history.PauseMaster, history.Disconnect:
		s.Masters = d.some(d.Masters, 1, minority)
	case history.MajorityDown:
		s.Masters = d.some(d.Masters, majority, d.Masters)
	case history.RestartEmpty, history.RestartOld:
		// A quick restart is the dangerous one: the leases it forgot are still valid.
		s.Masters, length = d.some(d.Masters, 1, d.Masters), d.ttls(0, 0.1)
	case history.Flush:
		s.Masters, length = d.some(d.Masters, 1, d.Masters), 0
	case history.FullMaster, history.RotatedPassword:
		s.Masters = d.some(d.Masters, 1, d.Masters)
	case history.Failover:
		s.Masters, s.Lag = d.some(d.Masters, 1, d.Masters), d.ttls(0.02, 0.2)
		s.Detail = fmt.Sprintf("replicas lag by %v", s.Lag)
	case history.ForgottenFlows:
		s.Detail, length = "silent", 0
		if s.Reset = d.IntN(2) == 0; s.Reset {
			s.Detail = "reset"
		}
		d.links(&s, d.Masters)
	case history.ClockStep:
		s.Masters, s.Step = d.some(d.Masters, 1, d.Masters), d.ttls(0.5, 1.5)*time.Duration(1-2*d.IntN(2))
	case history.Partition:
		s.Condition = network.Condition{Silent: true}
		s.Detail = "silent"
		if d.IntN(3) == 0 {
			s.Condition, s.Detail = network.Condition{Refused: true}, "refused"
		}
		d.links(&s, min(minority+1, d.Masters))
	case history.Latency:
		delay := d.ttls(0.01, 0.12)
		s.Condition = network.Condition{Delay: delay, Jitter: delay * 3 / 4}
		s.Detail = fmt.Sprintf("%v each way, jitter %v", delay, s.Condition.Jitter)
		d.links(&s, d.Masters)
	case history.LostReplies:
		percent := 10 + d.IntN(50)
		s.Condition, s.Detail = network.Condition{ReplyLoss: float64(percent) / 100}, fmt.Sprintf("%d%%", percent)
		d.links(&s, d.Masters)
	default:
		s.Workload = d.Workloads[d.IntN(len(d.Workloads))]
		s.Detail = s.Workload
	}
	return s, length
}

// links gives each of most clients its own set of bad masters, so that no two
// need see the same majority.
func (d dice) links(s *Step, most int) {
	s.Clients = d.some(d.Clients, (d.Clients+1)/2, d.Clients)
	var sets []string
	for _, client := range s.Clients {
		masters := d.some(d.Masters, 1, most)
		for _, master := range masters {
			s.Links = append(s.Links, Link{client, master})
		}
		sets = append(sets, fmt.Sprint(masters))
	}
	s.Detail += ", to masters " + strings.Join(sets, "")
}

// drifts gives two clients bad clocks. A slow clock is the dangerous one, since
// its owner trusts a lease for too long.
func (d dice) drifts() []history.Fault {
	clients := d.Perm(d.Clients)
	var drifts []history.Fault
	if slices.Contains(d.Kinds, history.Drift) {
		rate := []float64{0.991, 0.991, 1.009}[d.IntN(3)] // the allowance is 0.01
		drifts = append(drifts, history.Fault{Kind: history.Drift, Clients: clients[:1], Rate: rate})
	}
	if slices.Contains(d.Kinds, history.FarDrift) {
		drifts = append(drifts, history.Fault{Kind: history.FarDrift, Clients: clients[1:2], Rate: float64(4+d.IntN(4)) / 10})
	}
	return drifts
}
