package protocol_test

import (
	"testing"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// Without these rules catch-up is safe, but a free name stays blocked, or rounds are spoilt.

func TestRuleLookAgain(t *testing.T) {
	h := begin(t, 3)
	b := h.actor("B")
	held := h.actor("A").gets(lock(long), all)
	h.restart(X)
	h.catchUpUntil(puts)
	held.release(all)
	h.catchUp(X)
	b.gets(lock(long), X|Z)
}

func TestRuleLookAgainGivesTheHolderItsKey(t *testing.T) {
	h := begin(t, 3)
	loser := h.actor("loser")
	held := h.actor("A").gets(lock(short), X|Y)
	loser.asks(lock(long), Z)
	h.restart(X)
	h.catchUpUntil(nothing) // the first look still finds both
	loser.givesUp(all)
	h.catchUp(X)
	h.must(held.extend(X | Y))
}

func TestRuleSweep(t *testing.T) {
	h := begin(t, 3)
	oldKey(h)()
	h.catchUp(X)
	h.actor("B").gets(lock(long), X|Z)
}

func TestRuleClaim(t *testing.T) {
	h := begin(t, 3)
	first := h.actor("first")
	h.restart(X)
	first.hears(X).run(not(admit))
	for range 10 { // longer than one claim lasts
		h.pause(100 * time.Millisecond)
		first.at().Tick()
		first.run(not(admit))
		h.helper.hears(X).at().Tick()
		if h.helper.run(anything); h.votes(X) {
			t.Fatal("a second client did not stand back")
		}
	}
	h.pause(time.Second) // the first has died
	h.catchUp(X)
}

func TestRuleStatusDoesNotWaitOutOthersClaims(t *testing.T) {
	h := begin(t, 3)
	stuck := h.actor("stuck")
	h.restart(X)
	stuck.hears(X).run(not(admit))
	status := h.helper.at().Status(nil)
	for range 15 {
		h.helper.run(anything)
		h.pause(100 * time.Millisecond)
		stuck.at().Tick()
		stuck.run(not(admit))
		h.helper.at().Tick()
	}
	if over, err := status.Result(); !over || err != nil || !status.Masters[index(X)].SitsOut {
		t.Fatalf("Status is over: %v, with %v and %+v", over, err, status.Masters)
	}
}

func TestRuleRepeatedFenceSpoilsNoRound(t *testing.T) {
	h := begin(t, 3)
	a := h.actor("A")
	h.restart(X)
	h.catchUpUntil(to(Y, wire.KindFence))
	fence := h.helper.take(to(Y, wire.KindFence))
	h.helper.deliver(fence)
	a.hears(Y|Z).asks(lock(long), Z)
	h.helper.execute(fence)
	if a.deliver(a.take(locking(Y))); a.lease == nil {
		t.Fatal("the round was spoilt")
	}
}

func TestRuleClientFreesItsOwnStaleKey(t *testing.T) {
	h := begin(t, 3)
	a := h.actor("A")
	a.gets(lock(long), all).release(X | Y)
	h.restart(X)
	if h.catchUp(X); h.onX(name) == 0 {
		t.Fatal("the key that Z kept was not copied")
	}
	a.hears(all).isRefused(lock(long), X|Z)
	h.actor("B").gets(lock(long), X|Z)
}

func TestRuleSetRepeatsALostLeave(t *testing.T) {
	h := begin(t, 3)
	h.actor("A").gets(lock(long, "a"), all)
	set, waits := h.actor("set"), lock(long, "a", "b")
	waits.Wait = true
	set.asks(waits, all)
	poll := func(lost pick) {
		h.pause(time.Second)
		set.at().Tick()
		set.runLosing(anything, lost)
	}
	poll(to(all, wire.KindLeave)) // it stands aside
	poll(nothing)
	h.actor("B").gets(lock(long, "b"), all)
}
