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

var controls = []control{
	{search{"token", "NO_CONFIRM"}, "G1"},
	{search{"token", "NO_KEY_CHECK"}, "G1"},
	{search{"token", "NO_VOTE_CHECK"}, "G1"},

	{search{"lease", "NO_SIT_OUT"}, "G2"},
	{search{"lease", "NO_CHANGE_NOTHING"}, "G2"},
	{search{"lease", "NO_NEW_ID"}, "G2"},
	{search{"lease", "NO_OLD_VALIDITY"}, "G2"},

	{search{"drift", "NO_DRIFT_MARGIN"}, "G2"},
	{search{"drift", "COPY_DEADLINE"}, "G2"},

	{search{"catchup", "NO_FENCE"}, "G2"},
	{search{"catchup", "NO_FENCE_FIRST"}, "G2"},
	{search{"catchup", "LOSSES=2 NO_NEW_FENCE"}, "G2"},
	{search{"catchup", "NO_MARKS"}, "G2"},
	{search{"catchup", "NO_FRESH_SINCE"}, "G2"},
	{search{"catchup", "LOSSES=1 NO_ENOUGH_VOTERS"}, "G2"},
	{search{"catchup", "LOSSES=2 NO_VOTERS_ONLY"}, "G2"},
	{search{"catchup", "NO_ONE_PROCESS"}, "G2"},
	{search{"catchup", "NO_NOBODY"}, "G2"},
	{search{"catchup", "NO_LARGEST_TTL"}, "G2"},
	{search{"catchup", "NO_OVERWRITE"}, "G2"},
	{search{"catchup", "LOSSES=1 NO_PUT_SINCE"}, "G2"},
	{search{"catchup", "NO_ADMIT_SINCE"}, "G2"},
	{search{"catchup", "NO_WAIT_FOR_PUTS"}, "G2"},
	{search{"catchup", "NO_CONFIRM_MARKS"}, "G3"},
	{search{"catchup", "NO_MARK_AT_ADMIT"}, "G3"},
	{search{"catchup", "NO_FLOOR"}, "G3"},
	{search{"catchup", "NO_FLOOR_IN_FENCE"}, "G3"},
	{search{"catchup", five + " NO_ONE_ADMIT"}, "G2"},
	{search{"catchup", five + " NO_UNSCANNED"}, "G2"},
	{search{"catchup", five + " NO_NOBODY_COUNTS"}, "G2"},
	{search{"catchup", five + " NO_SAME_VOTER"}, "G2"},

	{search{"upgrade", "NO_MATURITY"}, "G2"},
	{search{"upgrade", "NO_TAG"}, "G2"},
	{search{"upgrade", "NO_REFUSAL"}, "G2"},

	{search{"rejoin", "NO_SIT_OUT"}, "G2"},
	{search{"rejoin", "NO_ADMIT_SINCE"}, "G2"},
	{search{"rejoin", "NO_CLOCK"}, "G3"},
	{search{"rejoin", "CATCH_UP WARM WORD NO_WORD"}, "G2"},
	{search{"rejoin", "CATCH_UP WARM FORCE NO_FORCE_CLOCK"}, "G3"},

	{search{"credit", "CREDIT_EMPTY"}, "G2"},
	{search{"credit", "CREDIT_REPLICA"}, "G2"},
	{search{"credit", "CREDIT_TRUSTED"}, "G2"},
	{search{"credit", "STANDBY"}, "G2"},

	{search{"longest", "NO_TRACK_EXTEND"}, "Covered"},
	{search{"longest", "NO_LONGEST_IN_PUT"}, "Covered"},
	{search{"longest", "FALL_TO_SMALLEST"}, "Covered"},

	{search{"regroup", threeToOne + " NO_WAIT"}, "G2"},
	{search{"regroup", threeToOne + " NO_OPEN_SINCE"}, "G2"},
	{search{"regroup", threeToOne + " LOSSES=0 ABORT NO_FINAL"}, "G2"},
	{search{"regroup", threeToOne + " ABORT NO_STOOD"}, "G2"},
	{search{"regroup", threeToOne + " NO_FLOOR"}, "G3"},
	{search{"regroup", threeToOne + " NO_CLOCK_FLOOR"}, "G3"},
	{search{"regroup", threeToOne + " NO_RECHECK SKIPPED=1"}, "G2"},
	{search{"regroup", threeToOne + " ANY_LOSS LOSSES=2"}, "G2"},
	{search{"regroup", oneToThree + " EARLY_CLIENTS LOSSES=0"}, "G2"},

	{search{"shared", "LOSSES=0 NO_WRITER_CHECK"}, "G2"},
	{search{"shared", "LOSSES=0 NO_READER_CHECK"}, "G2"},
	{search{"shared", "LOSSES=1 NO_NOBODY_CHECK"}, "G2"},
	{search{"shared", "LOSSES=0 NO_OWN_ENTRY"}, "G2"},
	{search{"shared", "LOSSES=1 NO_EVERY_READER"}, "G2"},
	{search{"shared", "LOSSES=1 READERS_WIN"}, "G2"},
	{search{"shared", "LOSSES=1 WRITER_WINS"}, "G2"},
	{search{"shared", "LOSSES=0 NO_READER_COUNT"}, "G3"},

	{search{"guard", "NO_READ_CHECK"}, "Fenced"},
	{search{"guard", "NO_READ_RAISES"}, "Fenced"},
	{search{"guard", "WRITE_NEEDS_W"}, "Fenced"},
	{search{"guard", "NO_SEEN"}, "Fenced"},
	{search{"guard", "READ_NEEDS_H"}, "Shared"},

	{search{"handover", "LOSSES=0 BARE REPLACE_ANY"}, "G2"},
	{search{"handover", "LOSSES=0 BARE PUT_BACK_ANY"}, "G2"},
	{search{"handover", "LOSSES=0 NO_SPENT"}, "Once"},
	{search{"handover", "NO_SPENT_COPY"}, "Once"},
	{search{"handover", "LOSSES=0 NO_DEADLINE"}, "Once"},
	{search{"handover", "LOSSES=0 NO_DEADLINE"}, "Direct"},
	{search{"handover", "RESUME"}, "Direct"},
	{search{"handover", "LOSSES=0 NO_LENGTHEN_ONLY"}, "Direct"},
	{search{"handover", "LOSSES=0 NO_PUT_BACK"}, "Direct"},
	{search{"handover", "LOSSES=0 BREAK NO_GIVERS_KEY"}, "Direct"},
	{search{"handover", "ANY_RESTART"}, "Direct"},
}

var slowControls = []control{
	{search{"lease", "NO_MAX_TTL"}, "G2"},
	{search{"regroup", threeToOne + " NO_REFUSAL_RULE LOSSES=2 HEAR_REFUSALS=1"}, "G2"},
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
