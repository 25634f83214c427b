package redlockotel_test

import (
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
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
	for _, m := range data.ScopeMetrics[0].Metrics {
		key := func(set attribute.Set) string { return m.Name + "{" + set.Encoded(attribute.DefaultEncoder()) + "}" }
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

	got := collect(t, reader)
	up, down := "{master="+bed.Addrs()[0], "{master="+bed.Addrs()[2]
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
}

func Example() {
	observer, err := redlockotel.New(otel.GetMeterProvider())
	if err != nil {
		log.Fatal(err)
	}
	client, err := redlock.Open([]string{"127.0.0.1:7001"}, redlock.WithObserver(observer))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Close())
	// Output: <nil>
}
