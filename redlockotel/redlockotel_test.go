package redlockotel_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlockotel"
)

// collect returns each series' value, or its count for a histogram.
func collect(t *testing.T, reader sdk.Reader) map[string]int64 {
	var data metricdata.ResourceMetrics
	locktest.Must(t, reader.Collect(t.Context(), &data))
	series := map[string]int64{}
	if len(data.ScopeMetrics) == 0 {
		return series
	}
	for _, m := range data.ScopeMetrics[0].Metrics {
		key := func(set attribute.Set) string {
			bare, _ := set.Filter(func(a attribute.KeyValue) bool { return !strings.HasPrefix(string(a.Key), "redfence.") })
			for _, a := range bare.ToSlice() {
				if twin, _ := set.Value("redfence." + a.Key); twin.AsString() != a.Value.AsString() || set.Len() != 2*bare.Len() {
					t.Errorf("%s lacks an attribute under one of its names: %v", m.Name, set.ToSlice())
				}
			}
			return m.Name + "{" + bare.Encoded(attribute.DefaultEncoder()) + "}"
		}
		var points []metricdata.DataPoint[int64]
		switch d := m.Data.(type) {
		case metricdata.Sum[int64]:
			points = d.DataPoints
		case metricdata.Gauge[int64]:
			points = d.DataPoints
		case metricdata.Histogram[float64]:
			for _, p := range d.DataPoints {
				series[key(p.Attributes)] = int64(p.Count)
			}
		}
		for _, p := range points {
			series[key(p.Attributes)] = p.Value
		}
	}
	return series
}

func TestMetricsOfARealClient(t *testing.T) {
	const name = "a-lock-name"
	bed := locktest.WarmBed(t, 3)
	bed.Kill(2)
	bed.Raise(0, name, 5)
	reader := sdk.NewManualReader()
	observer, err := redlockotel.New(sdk.NewMeterProvider(sdk.WithReader(reader)))
	locktest.Must(t, err)
	c := bed.Open(redlock.WithObserver(observer))
	locktest.AwaitState(t, c, redlock.Down, 2)

	lease, err := c.Acquire(t.Context(), name, redlock.WithTTL(time.Minute))
	locktest.Must(t, err)
	_, err = c.TryAcquire(t.Context(), name)
	locktest.WantErr(t, err, redlock.ErrHeld)
	bed.Do([]int{0, 1}, "del", name)
	locktest.WantErr(t, lease.Release(t.Context()), redlock.ErrLost)

	up, down := "{master="+bed.Addrs()[0], "{master="+bed.Addrs()[2]
	awaitOne(t, reader, "redfence.master.state"+up+",state=voting}")
	awaitOne(t, reader, "redfence.master.state"+down+",state=down}")
	got := collect(t, reader)
	for key, want := range map[string]int64{
		"redfence.grants{}": 1, "redfence.second_rounds{}": 1, "redfence.losses{}": 1, "redfence.hold.duration{}": 1,
		"redfence.wait.duration{outcome=granted}": 1, "redfence.wait.duration{outcome=held}": 1,
		"redfence.master.state" + up + ",state=voting}":   1,
		"redfence.master.state" + down + ",state=voting}": 0,
		"redfence.master.state" + down + ",state=down}":   1,
	} {
		if value, ok := got[key]; !ok || value != want {
			t.Errorf("%s is %d, want %d", key, value, want)
		}
	}
	if got["redfence.master.duration"+up+",state=voting}"] == 0 || strings.Contains(fmt.Sprint(got), name) {
		t.Errorf("got %v", got)
	}

	// From here the client is idle.
	bed.Kill(0)
	awaitOne(t, reader, "redfence.master.state"+up+",state=down}")
}

func awaitOne(t *testing.T, reader sdk.Reader, series string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); collect(t, reader)[series] != 1; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s is not 1", series)
		}
	}
}

func TestTheMastersOfAClosedClientLeaveTheGauge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := sdk.NewManualReader()
		observer, err := redlockotel.New(sdk.NewMeterProvider(sdk.WithReader(reader)))
		locktest.Must(t, err)
		observer.ObserveMaster(redlock.MasterEvent{MasterStatus: redlock.MasterStatus{Addr: "a", State: redlock.Voting}})
		const series = "redfence.master.state{master=a,state=voting}"
		awaitOne(t, reader, series)
		time.Sleep(2 * time.Minute)
		if _, there := collect(t, reader)[series]; there {
			t.Error("it still votes")
		}
	})
}
