package endpoint

import (
	"slices"
	"strings"
	"testing"
)

func TestFramesBoundEachReplyHoweverItIsSplit(t *testing.T) {
	large := "$34000000\r\n" + strings.Repeat("x", 34000000) + "\r\n"
	for _, test := range []struct {
		name, stream string
		sound        bool
	}{
		{"every kind", "*5\r\n:1\r\n$-1\r\n*0\r\n-ERR " + strings.Repeat("long ", 20) + "\r\n%1\r\n+a\r\n_\r\n", true},
		{"a length inside a string", "$16\r\n\r\n$99999999999\r\n\r\n+OK\r\n", true},
		{"two large replies", large + large, true},
		{"one reply with both", "*2\r\n" + large + large, false},
		{"a huge string", "$99999999999\r\n", false},
		{"a huge list", "*2147483647\r\n", false},
		{"a huge map", "%16000000\r\n", false},
		{"nested lists", strings.Repeat("*2000000\r\n", 3), false},
		{"a padded length", "$" + strings.Repeat("0", 30) + "99999999999\r\n", false},
		{"an endless line", "+" + strings.Repeat("x", maxReply), false},
		{"a web server", "HTTP/1.1 400 Bad Request\r\n", false},
	} {
		for _, size := range []int{1, 7, 1 << 16} {
			if size < len(test.stream)/1000 {
				continue
			}
			var f frames
			sound := true
			for part := range slices.Chunk([]byte(test.stream), size) {
				sound = sound && f.take(part) == nil
			}
			if sound != test.sound {
				t.Errorf("%s in parts of %d: sound is %v", test.name, size, sound)
			}
		}
	}
}
