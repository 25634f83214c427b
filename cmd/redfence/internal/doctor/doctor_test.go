package doctor

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// These are the findings that the installed servers cannot be made to show.
// The command's scripts cover the rest.
func TestFindings(t *testing.T) {
	for _, test := range []struct {
		version string
		skew    time.Duration
		want    []string
	}{
		{"6.2.0", 0, nil},
		{"10.0.1", maxSkew, nil},
		{"6.0.20", 0, []string{"unsafe version"}},
		{"7.0.15", -time.Minute, []string{"warning clock"}},
		{"5.0.7", time.Minute, []string{"unsafe version", "warning clock"}},
	} {
		info := map[string]string{"redis_version": test.version, "role": "master", "maxmemory_policy": "noeviction"}
		var got []string
		for _, f := range diagnose([]facts{{name: "a:1", info: info, clock: time.Now(), skew: test.skew}}, Settings{}).Findings {
			got = append(got, string(f.Level)+" "+f.Check)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("version %s, skew %v: %q, want %q", test.version, test.skew, got, test.want)
		}
	}
}

func TestProbesAndTheDocumentedUserHaveTheScriptsCommands(t *testing.T) {
	found := func(pattern, text string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			names = append(names, strings.ToLower(match[1]))
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	inScript := found(`call\)?\('(\w+)'`, wire.Script)

	var lines string
	for _, c := range commands {
		lines += c.line + "\n"
	}
	if probed := found(`(?m)^(\w+)`, lines); !slices.Equal(probed, inScript) {
		t.Errorf("doctor probes\n%v, and the script runs\n%v", probed, inScript)
	}

	page, err := os.ReadFile("../../../../docs/deployments.md")
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Sorted(slices.Values(append(inScript, "eval", "evalsha", "subscribe")))
	if allowed := found(` \+(\w+)`, regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(page))); !slices.Equal(allowed, want) {
		t.Errorf("the manual allows\n%v, and clients need\n%v", allowed, want)
	}
}
