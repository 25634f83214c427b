package protocol_test

import (
	"testing"

	"github.com/redfence/redfence/internal/wire"
)

// Acquires that share a call take a path of their own through the script.

// asksTogether returns X's replies to one call with an Acquire for each name.
func (a *actor) asksTogether(names ...string) (replies []wire.Reply) {
	a.h.t.Helper()
	batch := wire.Batch{Stance: a.client.Stance()}
	for _, name := range names {
		attempt := wire.NewAttempt(wire.NewKeys("", name), wire.NewAttemptID("", false, a.h.now, a.h.random.Uint64()), a.name)
		batch.Requests = append(batch.Requests, attempt.Acquire(long, "", false))
	}
	batch.Arrange(index(X))
	raw, err := a.h.call(index(X), wire.KindAcquire, batch.Encode(a.heads[index(X)]))
	a.h.must(err)
	_, answers, err := batch.Decode(raw)
	a.h.must(err)
	for _, answer := range answers {
		replies = append(replies, answer.Reply)
	}
	return replies
}

func TestRuleBatchVotesRiseFromTheFloor(t *testing.T) {
	h := begin(t, 1)
	a := h.actor("A")
	last := a.gets(lock(long, "earlier"), X).Token + 100
	h.do(X, "hset", wire.StateKey(""), "floor", last)
	for range 3 {
		replies := a.asksTogether(name, "other")
		if replies[0].Vote <= last || replies[1].Vote <= last {
			t.Fatalf("got %+v after %d", replies, last)
		}
		last = replies[0].Vote
		h.do(X, "del", name, "other")
	}
}

func TestRuleBatchRefusesAHeldName(t *testing.T) {
	h := begin(t, 1)
	h.actor("A").gets(lock(long), X)
	if replies := h.actor("B").asksTogether("free", name); replies[0].Status != wire.Voted || replies[1].Status != wire.Held {
		t.Fatalf("got %+v", replies)
	}
}

func TestRuleBatchGetsNoVoteInASitOut(t *testing.T) {
	h := begin(t, 1)
	a := h.actor("A")
	a.gets(lock(long, "earlier"), X)
	h.snapshot(X)()
	if replies := a.asksTogether(name, "other"); replies[0].Status != wire.SitsOut || replies[1].Status != wire.SitsOut {
		t.Fatalf("got %+v", replies)
	}
}
