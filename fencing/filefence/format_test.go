package filefence

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/redfence/redfence/fencing"
)

var fences = []fencing.Fence{
	{Highest: 1, Written: 1},
	{Highest: 1798218000000001, Written: 1798218000000001},
	{Highest: 1798218000000003, Written: 1798218000000001},
	{Highest: math.MaxInt64},
}

func TestDamageNeverReadsAsAnotherToken(t *testing.T) {
	for _, fence := range fences {
		whole := formatFence(fence)
		check := func(text []byte) {
			if got, err := parseFence(text); got != fence && !errors.Is(err, fencing.ErrCorrupt) {
				t.Errorf("%q reads as %d, %v", text, got, err)
			}
		}
		for i := range whole {
			check(whole[:i])
			for b := range 256 {
				changed := slices.Clone(whole)
				changed[i] = byte(b)
				check(changed)
			}
		}
	}
}

func TestLineEndsDoNotMatter(t *testing.T) {
	for _, fence := range fences {
		for _, end := range []string{"", "\r\n", " \n\n"} {
			text := strings.TrimSpace(string(formatFence(fence))) + end
			if got, err := parseFence([]byte(text)); got != fence || err != nil {
				t.Errorf("%q reads as %d, %v", text, got, err)
			}
		}
	}
}

func FuzzFenceFile(f *testing.F) {
	for _, fence := range append([]fencing.Fence{{}, {Highest: -1, Written: -1}, {Highest: 5, Written: -1}, {Highest: 5, Written: 6}}, fences...) {
		f.Add(formatFence(fence))
	}
	f.Add([]byte("redfence 2 7 6abf4a82\r\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		fence, err := parseFence(text)
		if err != nil {
			if fence != (fencing.Fence{}) || !errors.Is(err, fencing.ErrCorrupt) {
				t.Fatalf("got %d, %v; want ErrCorrupt", fence, err)
			}
			return
		}
		if fence.Highest <= 0 || fence.Written < 0 || fence.Written > fence.Highest {
			t.Fatalf("%q reads as %d, which is no fence", text, fence)
		}
		if tidy := strings.Join(strings.Fields(string(text)), " ") + "\n"; tidy != string(formatFence(fence)) {
			t.Fatalf("%q reads as %d, which is written otherwise", text, fence)
		}
	})
}
