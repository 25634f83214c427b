package sim

import (
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/wire"
)

// A branch is a path through the protocol that a campaign has to reach. It is
// seen from outside: in a master's answer, or in what a caller is told.
type branch string

const (
	coldStart    branch = "a cold start"
	confirmed    branch = "a grant that took two rounds"
	wakeUp       branch = "a wake-up"
	repeatedCall branch = "a call that ran twice"
	callerGaveUp branch = "a caller that gave up"
	lostLease    branch = "a renewing lease that was lost"
	closedClient branch = "a client that was closed"
	brokenLock   branch = "a lock that was broken"
	regrouped    branch = "a regroup"
	mixedGrant   branch = "a grant outside a crowd"
	ambushed     branch = "an ambush"
	rolled       branch = "a step of a rolling restart"
	nobodysKey   branch = "Put: nobody's key"
	sharedGrant  branch = "a shared lease"
	adopted      branch = "a hand-over"
	forced       branch = "a forced Admit"
	failedOver   branch = "a failover"
	failedBack   branch = "a failover and back"
	evicted      branch = "an eviction"
	damaged      branch = "damaged state"
	rivalTried   branch = "a lease whose keys were on too few masters"
)

type answer struct {
	kind   wire.Kind
	status wire.Status
}

var answerBranches = map[answer]branch{
	{wire.KindAcquire, wire.Held}:      "Acquire: held",
	{wire.KindAcquire, wire.Queued}:    "Acquire: kept for a waiter",
	{wire.KindAcquire, wire.SitsOut}:   "Acquire: sits out",
	{wire.KindConfirm, wire.OK}:        "Confirm",
	{wire.KindConfirm, wire.Refused}:   "Confirm: refused",
	{wire.KindConfirm, wire.SitsOut}:   "Confirm: sits out",
	{wire.KindExtend, wire.OK}:         "Extend",
	{wire.KindExtend, wire.Refilled}:   "Extend: refill",
	{wire.KindExtend, wire.Refused}:    "Extend: refused",
	{wire.KindExtend, wire.SitsOut}:    "Extend: sits out",
	{wire.KindRelease, wire.Refused}:   "Release: not its key",
	{wire.KindYield, wire.OK}:          "Release of a failed attempt",
	{wire.KindPeek, wire.Numbers}:      "a waiter's look at its names",
	{wire.KindLeave, wire.OK}:          "a waiter leaving the queue",
	{wire.KindDoze, wire.Numbers}:      "a waiter dozing",
	{wire.KindWatch, wire.Numbers}:     "a watcher dozing",
	{wire.KindVacancies, wire.Numbers}: "a search for permits",
	{wire.KindInspect, wire.Page}:      "Inspect",
	{wire.KindScan, wire.Page}:         "a page of a scan",
	{wire.KindAdopt, wire.Refused}:     "Adopt: the giver's key is gone",
	{wire.KindAdopt, wire.Held}:        "Adopt: the handle is spent",
	{wire.KindDisown, wire.OK}:         "Release of a failed heir",
	{wire.KindLinger, wire.OK}:         "Release within a min hold",
	{wire.KindClaim, wire.Refused}:     "a recoverer that stands back",
	{wire.KindFence, wire.Numbers}:     "Fence",
	{wire.KindFence, wire.Refused}:     "Fence: too soon after an upgrade",
	{wire.KindPut, wire.OK}:            "Put",
	{wire.KindPut, wire.Refused}:       "Put: refused",
	{wire.KindReread, wire.Page}:       "a second look at copied keys",
	{wire.KindUpgrade, wire.OK}:        "Upgrade",
	{wire.KindRegroup, wire.Numbers}:   "a step of a regroup",
	{wire.KindAdmit, wire.OK}:          "Admit",
	{wire.KindAdmit, wire.Refused}:     "Admit: refused",
}

func faultBranch(kind history.FaultKind) branch { return branch("fault: " + kind) }

func allBranches() []branch {
	all := []branch{
		coldStart, confirmed, wakeUp, repeatedCall, callerGaveUp, lostLease, closedClient, brokenLock, regrouped, rivalTried,
		mixedGrant, ambushed, rolled, nobodysKey, sharedGrant, adopted, forced, failedOver, failedBack, evicted, damaged,
	}
	for _, b := range answerBranches {
		all = append(all, b)
	}
	for _, kind := range []history.FaultKind{
		history.Kill, history.RestartEmpty, history.RestartOld, history.Flush, history.PauseMaster, history.ClockStep,
		history.Partition, history.Latency, history.PauseClient, history.KillClient,
	} {
		all = append(all, faultBranch(kind))
	}
	return all
}

func (w *world) reach(b branch) { w.watch.reached[b]++ }
