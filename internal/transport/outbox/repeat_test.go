package outbox

import (
	"testing"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// exchange sends what waits, and returns what becomes of the master's answer to it.
func exchange(o *Outbox, now time.Time, status wire.Status) wire.Reply {
	var b wire.Batch
	o.Fill(now, &b)
	answers := []wire.Answer{{Request: b.Requests[0], Reply: wire.Reply{Status: status}}}
	o.Answered(now, &b, answers)
	return answers[0].Reply
}

func TestRuleRepeatedExtendDoesNotCountWhatItMayHaveRefilled(t *testing.T) {
	o, now, attempt := New(0, time.Second), time.Now(), wire.Found(wire.NewKeys("", "job"), "id")
	var lost wire.Batch
	o.Push(now, attempt.Extend(time.Minute, 1), nil)
	if o.Fill(now, &lost); !o.Repeat(now, &lost) {
		t.Fatal("it was not repeated")
	}
	if reply := exchange(o, now, wire.OK); reply.Status != wire.Failed || !reply.Repeated() {
		t.Fatalf("the repeat got %+v", reply)
	}
	o.Push(now, attempt.Extend(time.Minute, 1), nil)
	if reply := exchange(o, now, wire.OK); reply.Status != wire.OK || len(o.repeated) > 0 || !o.Drained() {
		t.Fatalf("the next Extend got %+v", reply)
	}
}

func TestRepeatKeepsTheOrderAndHappensOnce(t *testing.T) {
	o, now, attempt := New(0, time.Second), time.Now(), wire.Found(wire.NewKeys("", "job"), "id")
	acquire, release := attempt.Acquire(time.Minute, "", false), attempt.Release(time.Minute, "")
	var first, second wire.Batch
	o.Push(now, acquire, nil)
	o.Fill(now, &first)
	o.Push(now, release, nil)
	o.Repeat(now, &first)
	if o.Fill(now, &second); len(second.Requests) != 2 || second.Requests[0] != acquire {
		t.Fatalf("then went %+v", second.Requests)
	}
	if o.Repeat(now, &second) {
		t.Fatal("a request went out a third time")
	}
}

func TestAcquireIsNotSentOnceItsCallerHasGone(t *testing.T) {
	o, now, attempt := New(0, time.Second), time.Now(), wire.NewAttempt(wire.NewKeys("", "job"), "id", "owner")
	o.Push(now, attempt.Acquire(time.Minute, "", false), nil)
	o.Push(now, attempt.Withdraw(time.Minute, ""), nil)
	var b wire.Batch
	if skipped := o.Fill(now, &b); len(skipped) != 1 || !skipped[0].Request.Votes() {
		t.Fatalf("sent %+v", b.Requests)
	}
}
