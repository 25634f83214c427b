package protocol

import (
	"container/heap"
	"time"
)

// A timer is one planned step. Its zero value is not set.
type timer struct {
	at    time.Time
	then  func()
	place int // in the heap, from 1
	// slack is how much sooner it may run, to go with another that has slack.
	slack time.Duration
}

// timers is a heap of the timers that are set on one clock.
type timers []*timer

func (ts *timers) set(t *timer, at time.Time, then func()) {
	if t.at, t.then = at, then; t.place == 0 {
		heap.Push(ts, t)
	} else {
		heap.Fix(ts, t.place-1)
	}
}

func (ts *timers) stop(t *timer) {
	if t.place != 0 {
		heap.Remove(ts, t.place-1)
	}
}

func (ts *timers) due() time.Time {
	if len(*ts) == 0 {
		return time.Time{}
	}
	return (*ts)[0].at
}

// maxCompany bounds the timers that run early together, since their requests hold up others.
const maxCompany = 500

func (ts *timers) run(now time.Time) {
	for company := 0; len(*ts) > 0; {
		t := (*ts)[0]
		if early := t.at.Sub(now); early > 0 && (early > t.slack || company == 0 || company >= maxCompany) {
			return
		}
		if t.slack > 0 {
			company++
		}
		heap.Pop(ts).(*timer).then()
	}
}

func (ts *timers) Len() int           { return len(*ts) }
func (ts *timers) Less(i, j int) bool { return (*ts)[i].at.Before((*ts)[j].at) }

func (ts *timers) Swap(i, j int) {
	all := *ts
	all[i], all[j] = all[j], all[i]
	all[i].place, all[j].place = i+1, j+1
}

func (ts *timers) Push(item any) {
	t := item.(*timer)
	*ts = append(*ts, t)
	t.place = len(*ts)
}

func (ts *timers) Pop() any {
	last := len(*ts) - 1
	t := (*ts)[last]
	(*ts)[last], *ts, t.place = nil, (*ts)[:last], 0
	return t
}
