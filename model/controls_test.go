package model

import (
	"slices"
	"testing"
)

// A control is a search with one rule or assumption taken out.
type control struct {
	search
	breaks string // the property that must then have a counterexample
}

// Each comment names what is taken out.
var controls = []control{
	{search{"token", "NO_CONFIRM"}, "G1"},    // Confirm
	{search{"token", "NO_KEY_CHECK"}, "G1"},  // Confirm's check of the key
	{search{"token", "NO_VOTE_CHECK"}, "G1"}, // Confirm's check of the vote

	{search{"lease", "NO_SIT_OUT"}, "G2"},        // sitting out
	{search{"lease", "NO_CHANGE_NOTHING"}, "G2"}, // a repeated Acquire changing nothing
	{search{"lease", "NO_NEW_ID"}, "G2"},         // a new id for each attempt
	{search{"lease", "NO_OLD_VALIDITY"}, "G2"},   // Extend's deadline

	{search{"drift", "NO_DRIFT_MARGIN"}, "G2"}, // drift in the validity
	{search{"drift", "COPY_DEADLINE"}, "G2"},   // copying a TTL and not a time

	{search{"catchup", "NO_FENCE"}, "G2"},                  // the Fence
	{search{"catchup", "NO_FENCE_FIRST"}, "G2"},            // the Fence coming before the scan
	{search{"catchup", "LOSSES=2 NO_NEW_FENCE"}, "G2"},     // a new Fence for each since
	{search{"catchup", "NO_MARKS"}, "G2"},                  // marks in Acquire and Extend
	{search{"catchup", "NO_FRESH_SINCE"}, "G2"},            // a since that never repeats
	{search{"catchup", "LOSSES=1 NO_ENOUGH_VOTERS"}, "G2"}, // scanning N-Q+1 masters
	{search{"catchup", "LOSSES=2 NO_VOTERS_ONLY"}, "G2"},   // scanning only voters
	{search{"catchup", "NO_ONE_PROCESS"}, "G2"},            // one connection under a scan, which trusted persistence needs
	{search{"catchup", "NO_NOBODY"}, "G2"},                 // nobody's key
	{search{"catchup", "NO_LARGEST_TTL"}, "G2"},            // copying the largest TTL
	{search{"catchup", "NO_OVERWRITE"}, "G2"},              // Put overwriting
	{search{"catchup", "LOSSES=1 NO_PUT_SINCE"}, "G2"},     // the since check in Put
	{search{"catchup", "NO_ADMIT_SINCE"}, "G2"},            // the since check in Admit
	{search{"catchup", "NO_WAIT_FOR_PUTS"}, "G2"},          // Admit waiting for the Puts
	{search{"catchup", "NO_CONFIRM_MARKS"}, "G3"},          // Confirm using the Acquire's marks
	{search{"catchup", "NO_MARK_AT_ADMIT"}, "G3"},          // the mark changing at Admit
	{search{"catchup", "NO_FLOOR"}, "G3"},                  // the floor in Admit
	{search{"catchup", "NO_FLOOR_IN_FENCE"}, "G3"},         // the floor in the Fence's answer
	{search{"catchup", five + " NO_ONE_ADMIT"}, "G2"},      // one Admit under a scan
	{search{"catchup", five + " NO_UNSCANNED"}, "G2"},      // counting masters not scanned for every attempt
	{search{"catchup", five + " NO_NOBODY_COUNTS"}, "G2"},  // counting nobody's key for every attempt
	{search{"catchup", five + " NO_SAME_VOTER"}, "G2"},     // one Admit under the second look

	{search{"upgrade", "NO_MATURITY"}, "G2"}, // the wait after an upgrade
	{search{"upgrade", "NO_TAG"}, "G2"},      // new clients tagging their attempts with the prefix, in format 1 too
	{search{"upgrade", "NO_REFUSAL"}, "G2"},  // refusing release 1

	{search{"rejoin", "NO_SIT_OUT"}, "G2"},                         // sitting out
	{search{"rejoin", "NO_ADMIT_SINCE"}, "G2"},                     // the since check in Admit
	{search{"rejoin", "NO_CLOCK"}, "G3"},                           // the clock in the floor, with few voters
	{search{"rejoin", "CATCH_UP WARM WORD NO_WORD"}, "G2"},         // the word left on wiped masters
	{search{"rejoin", "CATCH_UP WARM FORCE NO_FORCE_CLOCK"}, "G3"}, // the clock in the floor of admit --force

	{search{"credit", "CREDIT_EMPTY"}, "G2"},   // no credit for an empty master
	{search{"credit", "CREDIT_REPLICA"}, "G2"}, // no credit for a former replica
	{search{"credit", "CREDIT_TRUSTED"}, "G2"}, // no credit for state that a trusting client has used
	{search{"credit", "STANDBY"}, "G2"},        // assuming that the old process ended before the new one began

	{search{"longest", "NO_TRACK_EXTEND"}, "Covered"},   // tracking a long TTL in Extend
	{search{"longest", "NO_LONGEST_IN_PUT"}, "Covered"}, // tracking a long TTL in Put
	{search{"longest", "FALL_TO_SMALLEST"}, "Covered"},  // falling back no lower than the longest untracked TTL

	{search{"regroup", threeToOne + " NO_WAIT"}, "G2"},                 // the wait
	{search{"regroup", threeToOne + " NO_OPEN_SINCE"}, "G2"},           // the since check in Open
	{search{"regroup", threeToOne + " LOSSES=0 ABORT NO_FINAL"}, "G2"}, // making every seal final before any Open
	{search{"regroup", threeToOne + " ABORT NO_STOOD"}, "G2"},          // an unsealed master voting only if it forgot nothing
	{search{"regroup", threeToOne + " NO_FLOOR"}, "G3"},                // the floor in Open
	{search{"regroup", threeToOne + " NO_CLOCK_FLOOR"}, "G3"},          // the clock in that floor
	{search{"regroup", threeToOne + " NO_RECHECK SKIPPED=1"}, "G2"},    // the check of the seals after the wait
	{search{"regroup", threeToOne + " ANY_LOSS LOSSES=2"}, "G2"},       // assuming that no majority serves an old client
	{search{"regroup", oneToThree + " EARLY_CLIENTS LOSSES=0"}, "G2"},  // assuming that new clients start afterwards

	{search{"shared", "LOSSES=0 NO_WRITER_CHECK"}, "G2"}, // a writer's key refusing a reader
	{search{"shared", "LOSSES=0 NO_READER_CHECK"}, "G2"}, // a reader refusing a writer
	{search{"shared", "LOSSES=1 NO_NOBODY_CHECK"}, "G2"}, // nobody's key refusing a reader
	{search{"shared", "LOSSES=0 NO_OWN_ENTRY"}, "G2"},    // each reader's own entry and expiry
	{search{"shared", "LOSSES=1 NO_EVERY_READER"}, "G2"}, // copying every reader
	{search{"shared", "LOSSES=1 READERS_WIN"}, "G2"},     // nobody's key for a reader beside a writer
	{search{"shared", "LOSSES=1 WRITER_WINS"}, "G2"},     // the same
	{search{"shared", "LOSSES=0 NO_READER_COUNT"}, "G3"}, // a reader's vote raising the counter

	{search{"guard", "NO_READ_CHECK"}, "Fenced"},  // a read's check
	{search{"guard", "NO_READ_RAISES"}, "Fenced"}, // a read raising the fence
	{search{"guard", "WRITE_NEEDS_W"}, "Fenced"},  // a write heeding readers
	{search{"guard", "NO_SEEN"}, "Fenced"},        // a read noticing writes through a release 1 guard
	{search{"guard", "READ_NEEDS_H"}, "Shared"},   // a read ignoring other readers

	{search{"handover", "LOSSES=0 BARE REPLACE_ANY"}, "G2"},        // an heir replacing only the giver's key
	{search{"handover", "LOSSES=0 BARE PUT_BACK_ANY"}, "G2"},       // a failed heir replacing only its own key
	{search{"handover", "LOSSES=0 NO_SPENT"}, "Once"},              // the spent key
	{search{"handover", "NO_SPENT_COPY"}, "Once"},                  // catch-up copying the spent key
	{search{"handover", "LOSSES=0 NO_DEADLINE"}, "Once"},           // the giver's deadline
	{search{"handover", "LOSSES=0 NO_DEADLINE"}, "Direct"},         // the giver's deadline
	{search{"handover", "RESUME"}, "Direct"},                       // the new attempt, the spent key and the deadline: the heir only extends
	{search{"handover", "LOSSES=0 NO_LENGTHEN_ONLY"}, "Direct"},    // the heir never shortening the key
	{search{"handover", "LOSSES=0 NO_PUT_BACK"}, "Direct"},         // a failed heir putting the key back
	{search{"handover", "LOSSES=0 BREAK NO_GIVERS_KEY"}, "Direct"}, // the heir needing the giver's key
	{search{"handover", "ANY_RESTART"}, "Direct"},                  // assuming that no master rejoins during an adoption
}

var slowControls = []control{
	{search{"lease", "NO_MAX_TTL"}, "G2"},                                               // Extend's limit on the TTL
	{search{"regroup", threeToOne + " NO_REFUSAL_RULE LOSSES=2 HEAR_REFUSALS=1"}, "G2"}, // no cold start after a master has refused the list
}

func TestEachRuleIsNeeded(t *testing.T) {
	all := controls
	if *deep {
		all = slices.Concat(controls, slowControls)
	}
	for _, c := range all {
		t.Run(c.String()+" breaks "+c.breaks, func(t *testing.T) {
			out, _ := search{c.model, c.defines + " ONLY=" + c.breaks}.run(t)
			if violated(out) != c.breaks {
				t.Fatalf("want a counterexample to %s\n%s", c.breaks, out)
			}
		})
	}
}
