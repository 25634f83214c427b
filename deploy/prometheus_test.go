package deploy

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

func TestTheAlertRules(t *testing.T) {
	t.Parallel()
	need(t, "promtool")
	run(t, "promtool", "check", "config", "prometheus/prometheus.yml")
	run(t, "promtool", "test", "rules", "prometheus/alerts_test.yml")

	rules, cases, manual := read(t, "prometheus/alerts.yml"), read(t, "prometheus/alerts_test.yml"), read(t, "../docs/operations.md")
	for _, rule := range strings.Split(rules, "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		if !strings.Contains(rule, "/docs/operations.md#"+strings.ToLower(name)+"\n") || !strings.Contains(manual, "# "+name+"\n") {
			t.Errorf("%s does not link to its lines in the manual", name)
		}
		if !strings.Contains(cases, `alertname="`+name+`"`) {
			t.Errorf("%s fires in no case", name)
		}
	}
}

func freeAddr(t *testing.T) string {
	port, err := testbed.ReservePort()
	must(t, err)
	t.Cleanup(func() { _ = port.Close() })
	return port.Addr()
}

func background(t *testing.T, program string, args ...string) {
	var log strings.Builder
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = testbed.ChildAttr(), &log, &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		if _, _ = cmd.Process.Kill(), cmd.Wait(); t.Failed() {
			t.Logf("%s said:\n%s", program, &log)
		}
	})
}

// startPrometheus runs the shipped configuration at a faster pace, and returns
// a function that waits until a query has a result.
func startPrometheus(t *testing.T, monitor string) (await func(query string)) {
	dir, addr := t.TempDir(), freeAddr(t)
	config := strings.NewReplacer("127.0.0.1:9479", monitor, "10s", "500ms").Replace(read(t, "prometheus/prometheus.yml"))
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(read(t, "prometheus/alerts.yml")), 0o600))
	background(t, "prometheus", "--config.file", filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", addr)
	return func(query string) {
		t.Helper()
		eventually(t, func() error {
			answer, err := get("http://" + addr + "/api/v1/query?query=" + url.QueryEscape(query))
			if err == nil && !strings.Contains(answer, `"value":`) {
				err = fmt.Errorf("%s has no result: %s", query, answer)
			}
			return err
		})
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(read(t, "grafana/dashboard.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestPrometheusScrapesTheMonitorAndAlertsWhenMastersDie(t *testing.T) {
	t.Parallel()
	need(t, "prometheus")
	servers, err := testbed.StartProcesses(3, testbed.Config{})
	must(t, err)
	t.Cleanup(func() { _ = servers.Close() })
	monitor := freeAddr(t)
	background(t, binary, "monitor", "--listen", monitor, "--node-timeout", "20s", "--masters", strings.Join(servers.Addrs(), ","))
	await := startPrometheus(t, monitor)

	await(`redfence_canary_total{result="ok"} > 0 and on () redfence_group_spare_masters == 1`)
	for _, name := range regexp.MustCompile(`redfence_\w+`).FindAllString(read(t, "prometheus/alerts.yml")+read(t, "grafana/dashboard.json"), -1) {
		await(name)
	}
	for _, query := range dashboardQueries(t) {
		await(strings.NewReplacer("$monitor", monitor, "$__rate_interval", "1m").Replace(query))
	}
	await(`absent(ALERTS{alertstate="firing"})`)

	metrics, err := get("http://" + monitor + "/metrics")
	must(t, err)
	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	if output, err := check.CombinedOutput(); err != nil {
		t.Errorf("promtool check metrics: %v\n%s", err, output)
	}
	manual := read(t, "../docs/operations.md")
	for _, match := range regexp.MustCompile(`(?m)^# TYPE (\S+)`).FindAllStringSubmatch(metrics, -1) {
		if name := match[1]; !strings.HasPrefix(name, "redfence_") || !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual has no metric %s", name)
		}
	}

	must(t, servers[0].Kill())
	must(t, servers[1].Kill())
	await(`ALERTS{alertname="RedfenceNoQuorum",alertstate="firing"}`)
}
