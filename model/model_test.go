package model

import (
	"errors"
	"flag"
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

// Five masters and two restarts, both among the three that A's requests reach.
const five = "N=5 LOSSES=2 VICTIMS=3 REACHED=7"

func TestGuaranteesHold(t *testing.T) {
	searches := []search{
		{"token", "TOP=3"},
		{"lease", "MAX_TTL=2"},
		{"drift", ""},
		{"catchup", "N=3"},
		{"upgrade", ""},
		{"rejoin", "LOSSES=2"},
		{"rejoin", "LOSSES=1 CATCH_UP"},
		{"rejoin", "LOSSES=2 CATCH_UP WARM WORD"},
		{"rejoin", "LOSSES=2 CATCH_UP WARM FORCE"},
		{"credit", ""},
		{"longest", ""},
		{"regroup", threeToOne + " LOSSES=2"},
		{"regroup", threeToTwo + " LOSSES=1 SKIPPED=1"},
		{"regroup", threeToThree + " LOSSES=1"},
		{"regroup", threeToThree + " LOSSES=1 CATCH_UP"},
		{"regroup", oneToThree + " LOSSES=2"},
		{"regroup", threeToOne + " LOSSES=1 ABORT"},
		{"shared", "LOSSES=1"},
		{"guard", "HOLDERS=5"},
		{"handover", "LOSSES=3 BARE"},
		{"handover", "LOSSES=1"},
		{"handover", "LOSSES=0 BREAK"},
	}
	if *deep {
		searches = append(searches,
			search{"token", "TOP=4"},
			search{"lease", "MAX_TTL=3"},
			search{"catchup", "N=5 LOSSES=1"},
			search{"catchup", five},
			search{"rejoin", "LOSSES=3"},
			search{"rejoin", "LOSSES=2 CATCH_UP"},
			search{"rejoin", "LOSSES=3 CATCH_UP WARM WORD"},
			search{"rejoin", "LOSSES=3 CATCH_UP WARM FORCE"},
			search{"regroup", threeToOne + " LOSSES=3"},
			// If every survey hears every master, one old master that keeps its state is enough to refuse old clients.
			search{"regroup", threeToOne + " LOSSES=2 HEAR_REFUSALS=1"},
			search{"regroup", threeToOne + " LOSSES=2 CATCH_UP"},
			search{"regroup", threeToTwo + " LOSSES=2"},
			search{"regroup", threeToTwo + " LOSSES=1 SKIPPED=1 CATCH_UP"},
			search{"regroup", threeToThree + " LOSSES=3"},
			search{"regroup", threeToThree + " LOSSES=2 CATCH_UP"},
			search{"regroup", threeToThree + " LOSSES=1 CATCH_UP ABORT"},
			search{"regroup", oneToThree + " LOSSES=1 ABORT"},
			search{"regroup", threeToFour + " LOSSES=1"},
			search{"regroup", threeToFive + " LOSSES=0"},
			search{"regroup", oneToThree + " LOSSES=2 CATCH_UP"},
			search{"shared", ""},
			search{"handover", "LOSSES=2"},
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
