package clock_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/redfence/redfence/clock"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func TestValidityEndsFirstAndOutlastLastOnAnyClockWithinTheFactor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := time.Duration(rapid.Int64Range(1, 86_400_000).Draw(t, "ms")) * time.Millisecond
		factor := rapid.Float64Range(0, 0.5).Draw(t, "factor")
		rate := 1 + factor*rapid.Float64Range(-1, 1).Draw(t, "skew")
		// The TTL as a clock of that rate measures it, give or take Redis's rounding.
		measured := time.Duration(float64(ttl) * rate)
		if v := clock.Validity(ttl, factor); v > measured-time.Millisecond {
			t.Fatalf("valid for %v, but the key can go after %v", v, measured)
		}
		if o := clock.Outlast(ttl, factor); o < measured+time.Millisecond {
			t.Fatalf("waits %v, but the key can stay for %v", o, measured)
		}
	})
}

func TestLeftFollowsWhicheverClockRanFurther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := rapid.Int64Range(0, int64(time.Hour))
		ttl, ran := time.Duration(span.Draw(t, "ttl")), time.Duration(span.Draw(t, "ran"))
		step := span.Draw(t, "forward") - span.Draw(t, "back")
		start := clock.System{}.Now()
		now := start.Add(ran)
		now.Wall += step
		if got, want := start.Add(ttl).Left(now), ttl-ran-time.Duration(max(step, 0)); got != want {
			t.Fatalf("%v left, want %v", got, want)
		}
	})
}

func TestSkewedClockAndItsTimersRunAtItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := clock.NewSkewed(2), time.Now()
		fired := make(chan time.Time)
		timer := c.AfterFunc(10*time.Second, func() { fired <- c.Now().Time })
		if shown := <-fired; time.Since(start) != 5*time.Second || shown.Sub(start) != 10*time.Second || !c.Real(shown).Equal(time.Now()) {
			t.Fatalf("fired after %v, showing %v", time.Since(start), shown.Sub(start))
		}
		timer.Reset(2 * time.Second)
		if <-fired; time.Since(start) != 6*time.Second {
			t.Fatalf("fired again after %v", time.Since(start))
		}

		deadline := c.Now().Add(time.Minute)
		c.Suspend(time.Hour)
		if now := c.Now(); deadline.Left(now) != -59*time.Minute || deadline.Time.Sub(now.Time) != time.Minute {
			t.Fatalf("%v left after the suspension", deadline.Left(now))
		}
	})
}

func ExampleValidity() {
	fmt.Println(clock.Validity(10*time.Second, 0.01))
	// Output: 9.898s
}
