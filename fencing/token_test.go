package fencing_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/redfence/redfence/fencing"
)

func TestParseToken(t *testing.T) {
	for text, want := range map[string]fencing.Token{
		"1": 1, "007": 7, "\t42\r\n": 42, "9223372036854775807": math.MaxInt64,
	} {
		if got, err := fencing.ParseToken(text); got != want || err != nil {
			t.Errorf("ParseToken(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", " ", "0", "-1", "+1", "1.0", "1.8e15", "0x10", "1_000", "1 2", "1,2", "٣", "9223372036854775808", strings.Repeat("9", 1<<20),
	} {
		if got, err := fencing.ParseToken(text); got != 0 || !errors.Is(err, fencing.ErrInvalidToken) || len(err.Error()) > 200 {
			t.Errorf("ParseToken(%.40q) = %d, %.300v; want a short ErrInvalidToken", text, got, err)
		}
	}
}
