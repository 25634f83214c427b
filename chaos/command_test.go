package chaos_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const fixture = "../internal/history/testdata/format1.json"

func TestBadFlagsAreNamedBeforeAnythingStarts(t *testing.T) {
	for flags, want := range map[string]string{
		"--backend vm":                         `--backend: "vm" is not one of process, docker`,
		"--lock etcd":                          `--lock: "etcd" is not one of plain, redfence`,
		"--workload counter,bank":              `--workload: "bank" is not one of`,
		"--faults kill,meteor":                 `--faults: "meteor" is not one of`,
		"--faults disconnect":                  "needs --backend docker",
		"--faults clock-step --backend docker": "needs --backend process",
		"--faults failover --backend docker":   "needs --backend process",
		"--image redis":                        "needs --backend docker",
		"--masters 16":                         "--masters is 16, and must be from 1 to 15",
		"--clients 1":                          "--clients is 1",
		"--duration 30":                        "missing unit",
		"--duration -1s":                       "--duration is -1s",
		"--max-ttl 1ms":                        "--max-ttl is 1ms",
		"check":                                "accepts 1 arg",
		"check missing.json":                   "missing.json",
		"check command_test.go":                "not a whole history",
		"history.json":                         "unknown command",
	} {
		t.Run(flags, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out")
			command(t.Context(), nil, append(strings.Fields(flags), "--out", out)...).expect(t, 2, want)
			if _, err := os.Stat(out); err == nil {
				t.Error("it made the folder")
			}
		})
	}
}

func TestReportIsSelfContainedAndKeepsTextAsText(t *testing.T) {
	data, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	const hostile = `<script>\u001b[2J`
	dir := t.TempDir()
	saved := filepath.Join(dir, "history.json")
	text := strings.NewReplacer("counter", hostile, "redfence", hostile).Replace(string(data))
	if err := os.WriteFile(saved, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r := command(t.Context(), nil, "check", saved, "--out", dir)
	r.out = dir
	r.expect(t, 0, "report.html")
	if strings.Contains(r.stdout, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", r.stdout)
	}
	page := r.file("report.html")
	for _, banned := range []string{"<script", "src=", "href=", "url(", "NaN", "ZgotmplZ"} {
		if strings.Contains(page, banned) {
			t.Errorf("the report has %q", banned)
		}
	}
	for _, want := range []string{"&lt;script&gt;", "Faults and leases", "Grants a second", "Time to acquire", `class="shade client"`, `class="stale"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

func TestAFailedRerunLeavesNoOldReport(t *testing.T) {
	t.Setenv("REDIS_SERVER", filepath.Join(t.TempDir(), "missing"))
	for flags, stays := range map[string]string{"--faults none": "", "check command_test.go": "history.json"} {
		out := t.TempDir()
		for _, name := range []string{"history.json", "report.html"} {
			if err := os.WriteFile(filepath.Join(out, name), []byte("held"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		r := command(t.Context(), nil, append(strings.Fields(flags), "--out", out)...)
		r.out = out
		r.expect(t, 2)
		for _, name := range []string{"history.json", "report.html"} {
			if left := r.file(name) != ""; left != (name == stays) {
				t.Errorf("after %q, %s is there: %v", flags, name, left)
			}
		}
	}
}
