// Package quorum is the arithmetic of a majority vote among independent
// masters. It has no I/O, no clock and no goroutine.
package quorum

import "math/bits"

// MaxVoters is the size of the largest group.
const MaxVoters = 15

// Majority returns how many of n voters win a vote. Any two sets of that size
// share a voter.
func Majority(n int) int { return n/2 + 1 }

// Blocking returns how many of n voters keep a vote from being won. A set of
// that size shares a voter with every majority.
func Blocking(n int) int { return n - Majority(n) + 1 }

// A Result is the state of a vote. Once it is Won or Lost, no further answer
// changes it.
type Result int

// The states of a vote.
const (
	Pending Result = iota
	Won
	Lost
)

func (r Result) String() string {
	switch r {
	case Won:
		return "won"
	case Lost:
		return "lost"
	default:
		return "pending"
	}
}

// Decide returns the state of a vote among n voters, of which yes have agreed
// and no have refused or failed.
func Decide(n, yes, no int) Result {
	switch {
	case yes >= Majority(n):
		return Won
	case no >= Blocking(n):
		return Lost
	default:
		return Pending
	}
}

// voters is a set of voters, by index.
type voters uint16

func (s voters) has(i int) bool { return s&(1<<i) != 0 }
func (s *voters) add(i int)     { *s |= 1 << i }
func (s voters) count() int     { return bits.OnesCount16(uint16(s)) }
