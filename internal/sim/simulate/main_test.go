package main

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestLastLineSumsUp(t *testing.T) {
	var out strings.Builder
	if err := run([]string{"-seeds", " 3 ", "-branches"}, &out, io.Discard); err != nil {
		t.Fatal(err, &out)
	}
	if !regexp.MustCompile(`Confirm\n(?s:.*)\ngrants=[1-9]\d* faults=\d+ violations=0 digest=[0-9a-f]{16}\n$`).MatchString(out.String()) {
		t.Errorf("got %s", &out)
	}
}

func TestTraceShowsTheCallsAndChangesNothing(t *testing.T) {
	var plain, traced strings.Builder
	args := []string{"-seeds", "1-4", "-no-crowds"}
	if err := errors.Join(run(args, &plain, io.Discard), run(append(args, "-trace"), &traced, io.Discard)); err != nil {
		t.Fatal(err)
	}
	if calls, ok := strings.CutSuffix(traced.String(), plain.String()); !ok || !strings.Contains(calls, "release") {
		t.Errorf("the trace has %d bytes, and should show releases and end with %s", traced.Len(), &plain)
	}
}

func TestSeedsAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"3-7", " 3 - 7\r\n", "3..7"} {
		if first, last, err := parseSeeds(text); first != 3 || last != 7 || err != nil {
			t.Errorf("%q: got %d, %d, %v", text, first, last, err)
		}
	}
	for _, text := range []string{"", "7-3", "-3", "3,7", "all"} {
		if _, _, err := parseSeeds(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
