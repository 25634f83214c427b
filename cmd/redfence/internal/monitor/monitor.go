// Package monitor watches a group as one of its clients, and serves what it
// sees over HTTP. A request reads the latest results, and never reaches a master.
package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/cmd/redfence/internal/doctor"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/redlock"
)

const (
	interval       = time.Second
	doctorInterval = 30 * time.Second

	// firstCanary holds back the first lock, which would start a group that looks
	// new. If it has only lost all its data, its holders say so meanwhile.
	firstCanary = 3 * time.Second
)

// A Monitor watches one group.
type Monitor struct {
	settings doctor.Settings
	masters  []endpoint.Endpoint
	client   *redlock.Client
	metrics  *metrics
	canary   string // a name of its own, so that two monitors never contend

	latest atomic.Pointer[look]
	report atomic.Pointer[doctor.Report]
}

// A look is the answer of one Status.
type look struct {
	states []redlock.MasterStatus
	err    error
}

// Open returns a monitor, without contacting the masters.
func Open(addrs []string, settings doctor.Settings, options []redlock.Option) (_ *Monitor, err error) {
	m := &Monitor{settings: settings, canary: "redfence-canary:" + rand.Text()}
	if m.masters, err = admin.Parse(addrs); err != nil {
		return nil, err
	}
	m.metrics = newMetrics(m)
	if m.client, err = redlock.Open(addrs, append(options, redlock.WithObserver(m.metrics))...); err != nil {
		return nil, err
	}
	return m, nil
}

// Close closes the connections.
func (m *Monitor) Close() { _ = m.client.Close() } // a canary's keys expire

// Watch keeps the results fresh until ctx ends. Each job has a goroutine, so
// that a silent master holds up no other.
func (m *Monitor) Watch(ctx context.Context) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	repeat := func(first, pause time.Duration, job func(context.Context)) {
		jobs.Go(func() {
			for wait := first; ; wait = pause {
				select {
				case <-ctx.Done():
					return
				case <-time.After(wait):
					job(ctx)
				}
			}
		})
	}
	repeat(0, interval, m.look)
	repeat(firstCanary, interval, m.takeCanary)
	repeat(0, doctorInterval, m.examine)
	for _, master := range m.masters {
		p := m.newProcess(master)
		context.AfterFunc(ctx, p.close) // only this ends a read that hangs
		repeat(0, interval, p.read)
	}
}

func (m *Monitor) look(ctx context.Context) {
	if states, err := m.client.Status(ctx); states != nil {
		m.latest.Store(&look{states, err})
	}
}

func (m *Monitor) examine(ctx context.Context) {
	m.report.Store(new(doctor.Examine(ctx, m.masters, m.settings)))
}

func (m *Monitor) takeCanary(ctx context.Context) {
	start := time.Now()
	lease, err := m.client.TryAcquire(ctx, m.canary)
	if err == nil {
		err = lease.Release(ctx)
	}
	m.metrics.noteCanary(time.Since(start), err)
}

// Handler serves /metrics and /ready.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if err := m.whyNotReady(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "every master votes")
	})
	return mux
}

func (m *Monitor) whyNotReady() error {
	latest := m.latest.Load()
	if latest == nil {
		return errors.New("the masters have not answered yet")
	}
	var missing []error
	for _, s := range admin.NotVoting(latest.states) {
		missing = append(missing, fmt.Errorf("%s: %s", s.Addr, admin.Describe(s)))
	}
	if missing == nil {
		return latest.err
	}
	return errors.Join(missing...)
}
