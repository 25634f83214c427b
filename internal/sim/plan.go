package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// A climate is a kind of run. It decides which faults come, and so what is promised.
type climate string

const (
	calm       climate = "calm"       // no fault: nothing may fail, be left behind or come out of turn
	rolling    climate = "rolling"    // masters restart in turn and nothing else is wrong: no call may fail or stall
	stormy     climate = "stormy"     // every fault that the guarantees allow
	lawless    climate = "lawless"    // clocks step and keys vanish, but no state is lost: tokens still rise
	ambushing  climate = "ambushing"  // a storm of quick restarts in the middle of slow rounds: see ambush.go
	regrouping climate = "regrouping" // a storm in which the list of masters changes
)

// A plan is what a seed decides before its run begins.
type plan struct {
	climate           climate
	masters, regroup  int // regroup is the size of the new list
	clients, callers  int // callers in each client
	names             int
	crowd             bool // many callers on names of their own, whose requests share calls
	permits           int
	readers, minHolds float64 // shares of the calls
	sameOwner         bool    // for all of a client's leases, so that their requests can share calls
	prefix            string

	maxTTL, timeout   time.Duration
	latency, gap      time.Duration // one way; between a client's calls to a master
	driftFactor       float64
	strict, trusted   bool // the cold start; persistence
	format1, upgrades bool // the group is born in format 1; it is then upgraded
	skewed            bool // heirs' wall clocks differ from their givers', so late ones may succeed
	limited           bool // some masters have a memory limit
	blinds            bool // see [blind]
	forces            bool // an operator ends sit-outs
	echoing           bool // see [echo]

	length     time.Duration // of the part with faults
	downtime   time.Duration // of a master, at most
	faultEvery time.Duration
	faults     []fault
	strike     fault // in an ambush
	rolls      []fault
	aims       []aim
	weather    weather // between the spells of worse
	jobs       []job
}

func newPlan(d dice) plan {
	p := plan{
		climate: pick(d, calm, rolling, lawless, lawless, regrouping, ambushing, ambushing, ambushing, stormy, stormy, stormy, stormy, stormy, stormy),
		masters: pick(d, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 5, 5, 5, 6, 7),
		clients: 2 + d.IntN(4), callers: 1 + d.IntN(3), names: pick(d, 1, 2, 4, 8, 16),
		crowd: d.chance(0.35), permits: pick(d, 2, 3, 5, 20), prefix: pick(d, "", "app:"),
		maxTTL:      pick(d, 300*time.Millisecond, time.Second, 3*time.Second),
		driftFactor: pick(d, 0.01, 0.01, 0.1),
		strict:      d.chance(0.3), trusted: d.chance(0.1),
		jobs:    some(d, lockJob, lockJob, tryJob, setJob, permitJob, renewJob, extendJob, nestJob, lookJob, handOverJob),
		readers: pick(d, 0, 0, 0.3, 0.8), minHolds: pick(d, 0, 0, 0, 0.05),
	}
	p.latency = p.maxTTL / pick[time.Duration](d, 60, 150, 400)
	p.timeout, p.gap = p.latency*pick[time.Duration](d, 8, 20, 60), p.latency*pick[time.Duration](d, 1, 4, 8)/2
	p.length = max(4*p.maxTTL, 1000*p.latency)
	p.faultEvery = p.length / pick[time.Duration](d, 8, 25, 60)
	p.downtime = pick(d, 4*p.latency, p.maxTTL/2)
	if p.crowd {
		p.clients, p.callers, p.gap = 2, pick(d, 16, 32, 48), 4*p.latency
	} else if p.maxTTL >= time.Second && d.chance(0.15) { // a queue that is long enough to doze in
		p.clients, p.callers, p.names, p.jobs = 9, 1, 1, append(p.jobs, renewJob)
	}
	p.sameOwner, p.format1 = p.crowd || d.chance(0.2), p.climate != rolling && d.chance(0.15)
	p.upgrades = p.format1 && d.chance(0.7)
	switch p.climate {
	case calm:
	case ambushing:
		p.planAmbushes(d)
	case rolling:
		p.planRolling(d)
	default:
		p.planStorm(d)
	}
	return p
}

// planRolling keeps to the times of a local network, since the limits are in milliseconds.
func (p *plan) planRolling(d dice) {
	p.masters, p.strict, p.maxTTL = pick(d, 3, 3, 3, 4, 5, 5, 7), false, pick(d, time.Second, 3*time.Second)
	p.latency, p.gap, p.timeout, p.length = 2*time.Millisecond, 4*time.Millisecond, 100*time.Millisecond, 5*time.Second
	p.downtime = 400 * time.Millisecond
	p.rolls = some(d, restartEmpty, restartEmpty, restartOld, restartWithData)
}

func (p *plan) planStorm(d dice) {
	p.skewed, p.blinds = d.chance(0.2), p.masters > 2 && d.chance(0.4)
	p.faults = some(d, cut, cut, foulWeather, freezeMaster, pauseClient, pauseClient, killClient, closeClient, restartWithData, look)
	p.aims = some(d, aims...)
	if d.chance(0.4) {
		p.weather = p.newWeather(d, pick(d, 0.002, 0.01, 0.03))
	}
	if p.echoing = d.chance(0.5); p.echoing {
		p.faults = append(p.faults, replayCalls, replayCalls)
	}
	// A duel has few names, slow calls that still count, and one fault upon another.
	duel := !p.crowd && d.chance(0.3)
	if duel {
		p.names, p.timeout, p.faultEvery = pick(d, 1, 1, 2), p.maxTTL/2, 10*p.latency
		p.weather = weather{delay: pick(d, 0.05, 0.2), repeat: pick(d, 0, 0.1), longest: pick(d, 20*p.latency, p.timeout)}
	}
	switch p.climate {
	case lawless:
		p.faults = append(p.faults, some(d, stepClock, dropKeys, dropKeys, breakLock)...)
		if duel {
			p.faults = append(p.faults, slices.Repeat([]fault{dropKeys}, len(p.faults))...)
		}
	case regrouping:
		p.strict, p.regroup = true, 1+(p.masters+d.IntN(4))%7
		p.faults, p.aims = append(p.faults, restartEmpty, restartEmpty), append(p.aims, wire.KindRegroup)
	default:
		losses := some(d, restartEmpty, restartEmpty, restartOld, flush, majorityDown, failOver, failBack, evict, damage)
		p.faults, p.limited = append(p.faults, slices.Repeat(losses, pick(d, 0, 1, 1, 1, 2, 3))...), d.chance(0.2)
		if p.forces = d.chance(0.05); p.forces {
			p.faults = append(p.faults, forceAdmit, forceAdmit, majorityDown, majorityDown)
		}
	}
}

func (p *plan) String() string {
	return fmt.Sprintf("%s, born in format 1 %t, %d masters, %d clients of %d callers, max TTL %v, latency %v, strict cold start %t, trusted persistence %t",
		p.climate, p.format1, p.masters, p.clients, p.callers, p.maxTTL, p.latency, p.strict, p.trusted)
}

// newRate returns how fast a machine's clocks run. Any two differ by the drift factor at most.
func (p *plan) newRate(d dice) rate {
	if p.climate == calm {
		return 0
	}
	return rate(pick(d, -0.5, 0, 0.5) * p.driftFactor * 1e4)
}

// A rate is how much a clock gains, in parts of 10,000.
type rate int64

// local returns how far the clock moves in a true time.
func (r rate) local(d time.Duration) time.Duration { return d + d*time.Duration(r)/1e4 }

// actual is the reverse of local, to a nanosecond or two.
func (r rate) actual(d time.Duration) time.Duration { return d * 1e4 / time.Duration(1e4+r) }
