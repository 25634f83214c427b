package main

import "slices"

// beyondSimulator lists the rules whose loss the simulator does not show, under the reason.
var beyondSimulator = map[string][]string{
	"within a lease's validity nobody else can have held its name, unless keys vanished, and then no single holder is promised": {
		"a refill not counting",
		"shared: a refilled entry not counting",
		"a repeated Extend not counting",
	},
	"it saves only time or calls, and the simulator bounds those only in a calm or a rolling restart": {
		"dozing: cutting the tickets' lives",
		"dozing: a look at the holder's expiry",
		"dozing: a semaphore's dead waiters being dropped",
		"dozing: a ticket that outlasts the nap",
		"dozing: the roll call",
		"dozing: a roll call at a hand-over",
		"a brisk client asking all once a master is silent",
		"a brisk client's bound on keeping requests back",
		"a brisk client sending whole locks in the end",
		"a brisk client's bound on whole locks",
		"a brisk client keeping only whole locks back for longer",
		"a brisk client's Detach sending what was kept back",
		"a brisk client's pause ending its streak",
		"a brisk client needing a short link",
		"giving way to a successor",
		"renewals sharing their calls",
		"a newcomer passing a sleeper",
		"catch-up: a bound on standing back",
		"catch-up: looking once more at nobody's key",
		"catch-up: the sweep",
		"catch-up: renewing the claim",
		"catch-up: the end of a claim",
		"catch-up: a repeated Fence leaving the mark",
		"catch-up: freeing a stale key of one's own",
		"shared: each reader's own expiry",
	},
	"no run has clients of release 1, or clients whose max TTLs differ": {
		"a long TTL counting while it is in use",
		"catch-up: listing a long copy",
		"catch-up: the wait after an upgrade",
		"hand-over: the giver's TTL for a spent key",
		"the wait for release 1's leases after an upgrade",
		"a wiped master's taking its group's format",
	},
	"simulated masters have no passwords, no other programs' keys and no end of memory": {
		"a new pass for a master that can write again",
		"waiting out a rotated password",
		"catch-up: leaving other prefixes alone",
		"catch-up: leaving foreign values alone",
		"catch-up: reading only the start of a value",
	},
	"it decides what a caller or an operator is told, or what the driver does, and no checker judges that": {
		"a second release following the first",
		"looking writing nothing",
		"a late release being no loss",
		"a repeated Release being no loss",
		"a replica staying down between probes",
		"passing over callers that have gone",
		"Close sparing a busy lease",
		"the max hold in Until",
		"hand-over: a repeated Adopt changing nothing",
	},
	"it helps only after every master was wiped, where no single holder is promised": {
		"the word on wiped masters",
	},
	"no run aborts a regroup": {
		"abort's final seals",
		"abort's check that a voter forgot nothing",
	},
	"harm takes several faults in one order, which the default seeds do not bring; its test plays that history": {
		"the stored vote in Confirm",
		"shared: the stored vote in Confirm",
		"a repeated Acquire changing nothing",
		"a set's waiter repeating its Leave",
		"catch-up: Fence before scan",
		"catch-up: Confirm using the Acquire's marks",
		"catch-up: the mark changing at Admit",
		"catch-up: a since that outlives a snapshot",
		"catch-up: a since that outlives a clock step",
		"catch-up: a voter for every page",
		"catch-up: one Admit under a scan",
		"catch-up: one process under a scan",
		"catch-up: nobody's key counting for every attempt",
		"catch-up: Admit waiting for the Puts",
		"catch-up: the same Admit in a second look",
		"hand-over: the deadline at the end of the round",
		"hand-over: never shortening",
		"regroup's second look at its seals",
	},
}

// excuse returns why the simulator is not asked to catch a rule's mutant, or "".
func excuse(rule string) string {
	for reason, rules := range beyondSimulator {
		if slices.Contains(rules, rule) {
			return reason
		}
	}
	return ""
}
