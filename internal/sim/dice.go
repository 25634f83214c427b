package sim

import (
	"math"
	"math/rand/v2"
	"time"
)

// dice make every choice of a run.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(max(most-least, 0))+1))
}

// spread is like between, with short times as likely as long ones are at their own scale.
func (d dice) spread(least, most time.Duration) time.Duration {
	doublings := max(1, math.Ilogb(float64(most/least))+1) // no math.Pow, whose last bit differs between machines
	from := least << d.IntN(doublings)
	return d.between(from, min(2*from, most))
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// some returns a random part of a list, with one item at least. Runs that each
// leave much out get further into the rest than runs that mix everything.
func some[T any](d dice, from ...T) []T {
	part := []T{pick(d, from...)}
	for _, item := range from {
		if d.chance(0.4) {
			part = append(part, item)
		}
	}
	return part
}
