package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/cmd/redfence/internal/doctor"
	"github.com/redfence/redfence/quorum"
	"github.com/redfence/redfence/redlock"
)

// metrics are those that add up over time. It is the client's observer.
type metrics struct {
	registry *prometheus.Registry

	latency    *prometheus.HistogramVec
	restarts   *prometheus.CounterVec
	offset     *prometheus.GaugeVec
	canaries   *prometheus.CounterVec
	canaryTime prometheus.Histogram
}

var (
	perMaster = []string{"master"}
	buckets   = []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5}
)

func newMetrics(m *Monitor) *metrics {
	s := &metrics{
		registry: prometheus.NewRegistry(),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "redfence_master_round_trip_seconds", Help: "Round trips that the master answered.", Buckets: buckets,
		}, perMaster),
		restarts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "redfence_master_restarts_total", Help: "Times that another process was found at the master's address.",
		}, perMaster),
		offset: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "redfence_master_clock_offset_seconds", Help: "How far the master's clock is ahead of the monitor's, to within half a round trip.",
		}, perMaster),
		canaries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "redfence_canary_total", Help: "Tries to take and release the monitor's own lock.",
		}, []string{"result"}),
		canaryTime: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "redfence_canary_seconds", Help: "How long the tries that succeeded took.", Buckets: buckets,
		}),
	}
	s.canaries.WithLabelValues("ok")
	s.canaries.WithLabelValues("failed")
	s.registry.MustRegister(s.latency, s.restarts, s.offset, s.canaries, s.canaryTime, standing{m})
	return s
}

func (s *metrics) noteCanary(took time.Duration, err error) {
	if err != nil {
		s.canaries.WithLabelValues("failed").Inc()
		return
	}
	s.canaries.WithLabelValues("ok").Inc()
	s.canaryTime.Observe(took.Seconds())
}

func (*metrics) ObserveAcquire(redlock.AcquireEvent) {}
func (*metrics) ObserveLease(redlock.LeaseEvent)     {}

func (s *metrics) ObserveMaster(e redlock.MasterEvent) {
	if e.State != redlock.Down {
		s.latency.WithLabelValues(e.Addr).Observe(e.Took.Seconds())
	}
}

// standing is the metrics of the latest look and report. A scrape gets all of one look.
type standing struct{ *Monitor }

var (
	upDesc       = prometheus.NewDesc("redfence_master_up", "1 if the master answers, can write and accepts this client.", perMaster, nil)
	votingDesc   = prometheus.NewDesc("redfence_master_voting", "1 if the master votes.", perMaster, nil)
	sitOutDesc   = prometheus.NewDesc("redfence_master_sit_out_seconds", "How much longer the master sits out, unless it catches up.", perMaster, nil)
	spareDesc    = prometheus.NewDesc("redfence_group_spare_masters", "How many more masters the group can lose. Below zero, no lock is granted.", nil, nil)
	formatDesc   = prometheus.NewDesc("redfence_group_format", "The lowest format of any master, or 0 if none has one.", nil, nil)
	findingsDesc = prometheus.NewDesc("redfence_doctor_findings", "What redfence doctor finds.", []string{"level", "check"}, nil)
)

func (standing) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{upDesc, votingDesc, sitOutDesc, spareDesc, formatDesc, findingsDesc} {
		out <- desc
	}
}

func (s standing) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	if latest := s.latest.Load(); latest != nil {
		for _, m := range latest.states {
			gauge(upDesc, oneIf(m.State != redlock.Down), m.Addr)
			gauge(votingDesc, oneIf(m.State == redlock.Voting), m.Addr)
			gauge(sitOutDesc, m.Left.Seconds(), m.Addr)
		}
		n := len(latest.states)
		gauge(spareDesc, float64(n-len(admin.NotVoting(latest.states))-quorum.Majority(n)))
		gauge(formatDesc, float64(admin.Format(latest.states)))
	}
	if report := s.report.Load(); report != nil {
		type kind struct {
			level doctor.Level
			check string
		}
		counts := map[kind]float64{}
		for _, f := range report.Findings {
			counts[kind{f.Level, f.Check}]++
		}
		for k, count := range counts {
			gauge(findingsDesc, count, string(k.level), k.check)
		}
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
