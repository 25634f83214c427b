package doctor

import (
	"slices"
	"testing"
	"time"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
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
		for _, f := range diagnose([]facts{{name: "a:1", info: info, skew: test.skew}}, admin.Settings{}).Findings {
			got = append(got, string(f.Level)+" "+f.Check)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("version %s, skew %v: %q, want %q", test.version, test.skew, got, test.want)
		}
	}
}
