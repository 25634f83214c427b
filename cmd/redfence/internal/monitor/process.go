package monitor

import (
	"context"
	_ "embed" // for the script
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
)

//go:embed process.lua
var processSource string

// A process reads what the lock does not tell of one master: its clock, and whether it has restarted.
type process struct {
	name     string
	client   redis.UniversalClient
	stateKey string
	metrics  *metrics

	runID     string
	connected bool
}

func (m *Monitor) newProcess(master endpoint.Endpoint) *process {
	m.metrics.restarts.WithLabelValues(master.Name) // a zero, so that the first restart shows as a rise
	client := master.NewClient(endpoint.Config{Timeout: m.settings.NodeTimeout, TLS: m.settings.TLS})
	return &process{name: master.Name, client: client, stateKey: wire.StateKey(m.settings.Prefix), metrics: m.metrics}
}

func (p *process) close() { _ = p.client.Close() } // nothing is buffered

func (p *process) read(ctx context.Context) {
	start := time.Now()
	clock, runID, err := p.ask(ctx)
	if err != nil {
		p.connected = false
		p.metrics.offset.DeleteLabelValues(p.name)
		return
	}
	// A call that has to connect first reads the clock late, and not halfway.
	if p.connected && runID == p.runID {
		p.metrics.offset.WithLabelValues(p.name).Set((clock.Sub(start) - time.Since(start)/2).Seconds())
	}
	if p.runID != "" && runID != "" && runID != p.runID {
		p.metrics.restarts.WithLabelValues(p.name).Inc()
	}
	p.runID, p.connected = runID, true
}

func (p *process) ask(ctx context.Context) (clock time.Time, runID string, _ error) {
	reply, err := p.client.Eval(ctx, processSource, []string{p.stateKey}).StringSlice()
	if err != nil || len(reply) != 3 {
		return clock, "", errors.Join(err, errors.New("no reading"))
	}
	seconds, badSeconds := strconv.ParseInt(reply[0], 10, 64)
	micros, badMicros := strconv.ParseInt(reply[1], 10, 64)
	return time.Unix(seconds, micros*1000), reply[2], errors.Join(badSeconds, badMicros)
}
