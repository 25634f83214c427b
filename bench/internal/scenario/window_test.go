package scenario

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redfence/redfence/bench/internal/result"
)

func TestWindowCountsWhatHappensAtItsEdges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := load{callers: 2}.newWindow()
		early := time.Now()
		time.Sleep(time.Second)
		w.begin()

		time.Sleep(time.Second)
		w.acquired(2*time.Second, nil)
		w.released(0, early, 2*time.Second, nil) // half of it inside

		late := time.Now()
		time.Sleep(3 * time.Second)
		w.end()
		time.Sleep(9 * time.Second)
		w.acquired(12*time.Second, nil)
		w.released(0, late, 12*time.Second, nil) // a quarter of it inside
		w.acquired(time.Second, errors.New("failed after the end"))
		time.Sleep(time.Minute)
		w.acquired(time.Second, nil) // its gap began outside

		f := w.figures()
		for m, want := range map[result.Metric]float64{result.Cycles: 0.75 / 4, result.Gap: 12_000, result.Failed: 1} {
			if f[m] != want {
				t.Errorf("%s = %v, want %v", m, f[m], want)
			}
		}
		if worst := f[result.CycleWorst]; worst < 12_000 || worst > 12_012 {
			t.Errorf("worst = %v ms, want the 12 s of the call that outlasted the window", worst)
		}
	})
}

func TestJainIndex(t *testing.T) {
	for want, shares := range map[float64][]int{1: {7, 7, 7, 7}, 0.25: {9, 0, 0, 0}, 0.8: {1, 3}, 0: {0, 0}} {
		if got := jain(shares); got != want {
			t.Errorf("jain(%v) = %v, want %v", shares, got, want)
		}
	}
}
