package monitor

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/cmd/redfence/internal/doctor"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/redlock"
)

const password = "open-sesame"

// watched is three masters with a password, and their monitor.
type watched struct {
	*testing.T
	servers testbed.Group
	handler http.Handler
}

func watch(t *testing.T, givenPassword string) watched {
	t.Parallel()
	servers, err := testbed.StartProcesses(3, testbed.Config{Args: []string{"--requirepass", password}})
	locktest.Must(t, err)
	t.Cleanup(func() { _ = servers.Close() })
	var urls []string
	for _, addr := range servers.Addrs() {
		urls = append(urls, "redis://:"+givenPassword+"@"+addr)
	}
	settings := admin.Settings{MaxTTL: time.Hour, NodeTimeout: 20 * time.Second}
	m, err := Open(urls, doctor.Settings{Settings: settings}, []redlock.Option{redlock.WithMaxTTL(settings.MaxTTL), redlock.WithNodeTimeout(settings.NodeTimeout)})
	locktest.Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.Watch(ctx)
	}()
	t.Cleanup(func() {
		stop()
		<-done
		m.Close()
	})
	return watched{t, servers, m.Handler()}
}

func (w watched) request(method, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	w.handler.ServeHTTP(reply, httptest.NewRequest(method, path, nil))
	if text := reply.Body.String(); strings.Contains(text, password) || strings.Contains(text, "redfence-canary") {
		w.Fatalf("%s shows a password or a lock's name:\n%s", path, text)
	}
	return reply
}

// await waits for a line of each pattern. In one, {I} is the label of master I.
func (w watched) await(patterns ...string) {
	w.Helper()
	addrs := w.servers.Addrs()
	label := strings.NewReplacer("{0}", `{master="`+addrs[0]+`"}`, "{1}", `{master="`+addrs[1]+`"}`, "{2}", `{master="`+addrs[2]+`"}`)
	deadline := time.Now().Add(time.Minute)
	for _, pattern := range patterns {
		line := regexp.MustCompile("(?m)^redfence_" + label.Replace(pattern) + "$")
		for text := ""; !line.MatchString(text); time.Sleep(20 * time.Millisecond) {
			if text = w.request("GET", "/metrics").Body.String(); time.Now().After(deadline) {
				w.Fatalf("no line %s in\n%s", line, text)
			}
		}
	}
}

func (w watched) wantReady(status int, text string) {
	w.Helper()
	if reply := w.request("GET", "/ready"); reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		w.Fatalf("/ready gave %d %q, want %d with %q", reply.Code, reply.Body, status, text)
	}
}

func (w watched) restart(i int) {
	locktest.Must(w.T, errors.Join(w.servers[i].Wipe(), w.servers[i].Start()))
}

func TestTheMetricsFollowAGroupThroughItsFailures(t *testing.T) {
	w := watch(t, password)
	w.await(`canary_total{result="ok"} [1-9]\d*`, "group_format 2", "group_spare_masters 1", "master_restarts_total{0} 0",
		`master_clock_offset_seconds{0} -?(0.*|\S+e-\d+)`, `master_round_trip_seconds_count{0} [1-9]\d*`, `doctor_findings{check="host",level="warning"} 1`)
	w.wantReady(http.StatusOK, "every master votes")

	locktest.Must(t, w.servers[0].Wipe())
	w.await("master_up{0} 0", "master_voting{0} 0", "group_spare_masters 0")
	w.wantReady(http.StatusServiceUnavailable, w.servers[0].Addr()+": down")

	// The sit-out would take an hour, and there is no other client.
	w.restart(0)
	w.await("master_restarts_total{0} 1", "master_voting{0} 1", "master_restarts_total{1} 0")

	locktest.Must(t, w.servers[1].Wipe())
	w.restart(2)
	w.await("group_spare_masters -1", "master_up{2} 1", `master_sit_out_seconds{2} 3[56]\d\d.*`, `canary_total{result="failed"} [1-9]\d*`)
}

func TestAWrongPasswordIsAFindingAndIsNotShown(t *testing.T) {
	w := watch(t, password+"-wrong")
	w.await(`doctor_findings{check="\w+",level="unsafe"} 1`, "group_spare_masters -2")
	w.wantReady(http.StatusServiceUnavailable, "down")
	for _, path := range []string{"/metrics", "/ready"} {
		if code := w.request("POST", path).Code; code != http.StatusMethodNotAllowed {
			t.Errorf("POST %s gave %d", path, code)
		}
	}
}
