package model

import (
	"errors"
	"flag"
	"strings"
	"testing"
)

var deep = flag.Bool("deep", false, "also run the slower searches")

// The lists of a regroup, as sets of masters.
const (
	threeToOne   = "M=3 OLD=7 NEW=4"
	threeToTwo   = "M=4 OLD=7 NEW=12" // keeps one master and adds one
	threeToThree = "M=3 OLD=7 NEW=7"
	threeToFour  = "M=4 OLD=7 NEW=15"
	threeToFive  = "M=5 OLD=7 NEW=31"
	oneToThree   = "M=3 OLD=1 NEW=7"
)

func TestGuaranteesHold(t *testing.T) {
	searches := []search{
		{"token", "TOP=3"},
		{"lease", "MAX_TTL=2"},
		{"rejoin", "LOSSES=2"},
		{"regroup", threeToOne + " LOSSES=2"},
		{"regroup", threeToTwo + " LOSSES=1 SKIPPED=1"},
		{"regroup", threeToThree + " LOSSES=1"},
		{"regroup", oneToThree + " LOSSES=2"},
	}
	if *deep {
		searches = append(searches,
			search{"token", "TOP=4"},
			search{"lease", "MAX_TTL=3"},
			search{"rejoin", "LOSSES=3"},
			search{"regroup", threeToOne + " LOSSES=3"},
			search{"regroup", threeToOne + " LOSSES=2 HEAR_REFUSALS=1"},
			search{"regroup", threeToTwo + " LOSSES=2"},
			search{"regroup", threeToThree + " LOSSES=3"},
			search{"regroup", threeToFour + " LOSSES=1"},
			search{"regroup", threeToFive + " LOSSES=0"},
		)
	}
	for _, s := range searches {
		t.Run(s.String(), func(t *testing.T) {
			states, err := s.prove(t)
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%d states", states)
		})
	}
}

func TestEachRuleIsNeeded(t *testing.T) {
	type control struct {
		search
		breaks string
	}
	controls := []control{
		{search{"token", "NO_CONFIRM"}, "G1"},
		{search{"token", "NO_KEY_CHECK"}, "G1"},
		{search{"token", "NO_VOTE_CHECK"}, "G1"},
		{search{"lease", "NO_SIT_OUT"}, "G2"},
		{search{"lease", "NO_CHANGE_NOTHING"}, "G2"},
		{search{"lease", "NO_NEW_ID"}, "G2"},
		{search{"lease", "NO_OLD_VALIDITY"}, "G2"},
		{search{"rejoin", "NO_SIT_OUT"}, "G2 or G3"},
		{search{"rejoin", "NO_CLOCK"}, "G3"},
		{search{"rejoin", "NO_ADMIT_SINCE"}, "G2 or G3"},
		{search{"regroup", threeToOne + " NO_WAIT"}, "G2"},
		{search{"regroup", threeToOne + " NO_FLOOR"}, "G3"},
		{search{"regroup", threeToOne + " NO_CLOCK_FLOOR"}, "G3"},
		{search{"regroup", threeToOne + " NO_OPEN_SINCE"}, "G2 or G3"},
		{search{"regroup", threeToOne + " NO_RECHECK SKIPPED=1"}, "G2"},
		{search{"regroup", threeToOne + " ANY_LOSS LOSSES=2"}, "G2"},
		{search{"regroup", oneToThree + " EARLY_CLIENTS LOSSES=0"}, "G2 or G3"},
	}
	if *deep {
		controls = append(controls,
			control{search{"lease", "NO_MAX_TTL"}, "G2"},
			control{search{"regroup", threeToOne + " NO_REFUSAL_RULE LOSSES=2 HEAR_REFUSALS=1"}, "G2"},
		)
	}
	for _, control := range controls {
		t.Run(control.String(), func(t *testing.T) {
			out := control.run(t)
			if g := violated(out); g == "" || !strings.Contains(control.breaks, g) {
				t.Fatalf("want a counterexample to %s\n%s", control.breaks, out)
			}
		})
	}
}

func TestShortSearchIsNoProof(t *testing.T) {
	_, err := search{"token", "TOP=2"}.prove(t, "-m25")
	if !errors.Is(err, errIncomplete) {
		t.Fatalf("got %v, want %v", err, errIncomplete)
	}
}

func TestModelWithoutTwoGrantsIsNoProof(t *testing.T) {
	_, err := search{"token", "TOP=1"}.prove(t)
	if !errors.Is(err, errVacuous) {
		t.Fatalf("got %v, want %v", err, errVacuous)
	}
}
