package filefence

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/redfence/redfence/fencing"
)

func TestDamageNeverReadsAsAnotherToken(t *testing.T) {
	const token = 1798218000000001
	whole := formatFence(token)
	check := func(text []byte) {
		if got, err := parseFence(text); got != token && !errors.Is(err, fencing.ErrCorrupt) {
			t.Errorf("%q reads as %d, %v", text, got, err)
		}
	}
	for i := range whole {
		check(whole[:i])
		for b := range 256 {
			changed := formatFence(token)
			changed[i] = byte(b)
			check(changed)
		}
	}
}

func TestLineEndsDoNotMatter(t *testing.T) {
	for _, end := range []string{"", "\r\n", " \n\n"} {
		text := strings.TrimSpace(string(formatFence(7))) + end
		if got, err := parseFence([]byte(text)); got != 7 || err != nil {
			t.Errorf("%q reads as %d, %v", text, got, err)
		}
	}
}

func FuzzFenceFile(f *testing.F) {
	for _, token := range []fencing.Token{1, 1798218000000001, math.MaxInt64, 0, -1} {
		f.Add(formatFence(token))
	}
	f.Add([]byte("redfence 2 7 6abf4a82\r\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		token, err := parseFence(text)
		if err != nil {
			if token != 0 || !errors.Is(err, fencing.ErrCorrupt) {
				t.Fatalf("got %d, %v; want ErrCorrupt", token, err)
			}
			return
		}
		if tidy := strings.Join(strings.Fields(string(text)), " ") + "\n"; token <= 0 || tidy != string(formatFence(token)) {
			t.Fatalf("%q reads as %d, which is written otherwise", text, token)
		}
	})
}
