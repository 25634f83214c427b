package check_test

import (
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

func reader(a history.Acquire) history.Acquire {
	a.Shared = true
	return a
}

func leases(a ...history.Acquire) history.History { return history.History{Acquires: a} }

func TestTokenOrderOfReaders(t *testing.T) {
	first := func(token fencing.Token) history.Acquire { return lease(0, 0, 1, 2, token) }
	then := func(token fencing.Token) history.Acquire { return lease(1, 3, 4, 5, token) }
	expect(t, check.TokenOrder, map[string]example{
		"equal readers":             {held, leases(reader(first(7)), reader(then(7)))},
		"falling readers":           {held, leases(reader(first(7)), reader(then(6)))},
		"a reader below a writer":   {violated, leases(first(7), reader(then(6)))},
		"a reader equals a writer":  {violated, leases(first(7), reader(then(7)))},
		"a writer below a reader":   {violated, leases(reader(first(7)), then(6))},
		"a writer equals a reader":  {violated, leases(reader(first(7)), then(7))},
		"a reader hides the writer": {violated, leases(first(7), reader(then(9)), reader(lease(2, 6, 7, 8, 6)))},
	})
}

func TestReadersExcludeOnlyWriters(t *testing.T) {
	a, b := lease(0, 0, 1, 9, 1), lease(1, 2, 3, 4, 2)
	crowd := acquires{reader(lease(0, 0, 1, 90_000, 1))}
	for i := range time.Duration(10_000) {
		crowd = append(crowd, reader(lease(1, i+2, i+3, 20_000, 2)))
	}
	expect(t, check.OneHolder, map[string]example{
		"two readers":                  {held, leases(reader(a), reader(b))},
		"a writer beside a reader":     {violated, leases(reader(a), b)},
		"a reader beside a writer":     {violated, leases(a, reader(b))},
		"a crowd":                      {held, leases(crowd...)},
		"one reader outlasts the rest": {violated, leases(append(crowd, lease(2, 30_000, 30_001, 30_002, 3))...)},
	})
}

func TestSharedReads(t *testing.T) {
	of := func(a ...history.Access) history.History { return history.History{Accesses: a} }
	glance := func(at time.Duration, token fencing.Token, n int64) history.Access {
		a := read(at, at+1, token, n)
		a.Shared = true
		return a
	}
	expect(t, func(h *history.History) check.Result { return check.Register(h, time.Minute) }, map[string]example{
		"readers in any order":   {held, of(write(0, 1, 1, 1), glance(2, 3, 1), glance(4, 2, 1))},
		"a reader refused":       {violated, of(glance(2, 3, 0), ended(history.Refused, glance(4, 2, 0)))},
		"a stale reader":         {violated, of(write(0, 1, 3, 1), glance(2, 2, 1))},
		"a stale writer":         {violated, of(glance(0, 3, 0), glance(2, 1, 0), write(4, 5, 2, 1))},
		"a stale writer refused": {held, of(glance(0, 3, 0), glance(2, 1, 0), ended(history.Refused, write(4, 5, 2, 1)))},
	})
}

func TestHandOver(t *testing.T) {
	giver := lease(0, 0, 1, 2, 5)
	giver.Handle = "h"
	heir := func(at time.Duration, token fencing.Token) history.Acquire {
		a := lease(1, at, at+1, at+2, token)
		a.Adopts = "h"
		return a
	}
	late, other := refusal(20, 21), lease(2, 5, 6, 7, 6)
	late.Adopts = "h"
	expect(t, check.HandOver, map[string]example{
		"one heir, and a late one": {held, leases(giver, heir(10, 7), late)},
		"no heir":                  {doubtful, leases(giver, late)},
		"two heirs":                {violated, leases(giver, heir(10, 7), heir(20, 8))},
		"the same token":           {violated, leases(reader(giver), reader(heir(10, 5)))},
		"another came between":     {violated, leases(giver, other, heir(10, 7))},
		"on another name":          {held, leases(giver, lease(2, 5, 6, 7, 6, "b"), heir(10, 7))},
		"a reader among readers":   {held, leases(reader(giver), reader(other), reader(heir(10, 7)))},
		"a writer among readers":   {violated, leases(reader(giver), other, reader(heir(10, 7)))},
		"after a step": {excused, history.History{
			Acquires: acquires{giver, other, heir(10, 7)}, Faults: faults{fault(history.ClockStep, 3, 4, 0)},
		}},
	})
}
