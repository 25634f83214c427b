package protocol_test

import (
	"errors"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// A kind is a kind of lease that can be handed over.
type kind struct {
	shared  bool
	permits int
}

func (k kind) request(ttl time.Duration) protocol.Request {
	r := lock(ttl)
	r.Shared, r.Permits = k.shared, k.permits
	return r
}

// rival returns a request that a lease of this kind keeps out.
func (k kind) rival() protocol.Request { return kind{permits: k.permits}.request(long) }

func forEachKind(t *testing.T, play func(*history, kind)) {
	for name, k := range map[string]kind{"lock": {}, "reader": {shared: true}, "permit": {permits: 1}} {
		t.Run(name, func(t *testing.T) { play(begin(t, 3), k) })
	}
}

func (l *lease) detach() wire.Handle {
	l.holder.at()
	handle, err := l.Detach()
	l.holder.h.must(err)
	l.holder.reaches(all)
	return handle
}

// startsToAdopt is asks for an heir, with a short TTL.
func (a *actor) startsToAdopt(handle wire.Handle, first protocol.Set) {
	a.h.t.Helper()
	r := kind{wire.IsReader(handle.Value.Attempt), handle.Permits}.request(short)
	r.Owner = a.name
	a.call, a.lease = a.at().Adopt(&r, handle, nil), nil
	a.run(locking(first))
}

func (a *actor) adopts(handle wire.Handle, masters protocol.Set) *lease {
	a.h.t.Helper()
	if a.startsToAdopt(handle, 0); a.ends(masters) == nil {
		a.h.t.Fatalf("%s could not adopt: %v", a.name, a.err())
	}
	return a.lease
}

func (a *actor) endsTooLate() {
	a.h.t.Helper()
	if a.ends(all); !errors.Is(a.err(), protocol.ErrLost) {
		a.h.t.Fatalf("%s's adoption ended with %v, want %v", a.name, a.err(), protocol.ErrLost)
	}
}

func (a *actor) isTooLate(handle wire.Handle) {
	a.h.t.Helper()
	a.startsToAdopt(handle, 0)
	a.endsTooLate()
}

func TestRuleHeirFollowsTheGiverWithAHigherToken(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		b := h.actor("B")
		given := h.actor("giver").gets(k.request(long), all)
		handle := given.detach()
		given.release(all) // a deferred one
		b.isRefused(k.rival(), all)
		adopted := h.actor("heir").adopts(handle, all)
		if adopted.Token <= given.Token {
			h.t.Fatalf("the heir got token %d after %d", adopted.Token, given.Token)
		}
		b.isRefused(k.rival(), all)
		adopted.release(all)
		b.gets(k.rival(), all)
	})
}

func TestRuleHeirNeedsTheGiversKey(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		given := h.actor("giver").gets(k.request(long), all)
		handle := given.detach()
		h.do(all, "del", given.Names[0]) // as an operator's break would
		h.actor("B").gets(k.rival(), all).release(all)
		h.actor("heir").isTooLate(handle)
	})
}

func TestRuleHeirOfAReaderLeavesOtherReaders(t *testing.T) {
	h := begin(t, 3)
	h.actor("other").gets(shared(long), all)
	h.actor("heir").adopts(h.actor("giver").gets(shared(long), all).detach(), all).release(all)
	h.actor("writer").isRefused(lock(long), all)
}

// Z keeps the giver's key, and catch-up copies it back to a majority.
func TestRuleHandleIsSpent(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		handle, loser := h.actor("giver").gets(k.request(long), all).detach(), h.actor("loser")
		loser.startsToAdopt(handle, 0)
		h.actor("heir").adopts(handle, X|Y).release(all)
		loser.givesUp(all)
		h.restart(X)
		h.catchUp(X)
		h.elapse(long - 2*time.Minute)
		h.actor("second heir").isTooLate(handle)
	})
}

func TestRuleHandleStaysSpentBeyondTheHeirsMaxTTL(t *testing.T) {
	h := begin(t, 3)
	handle, heir := h.actor("giver").gets(lock(long), all).detach(), h.actor("heir")
	heir.client.MaxTTL = short
	heir.adopts(handle, X|Y).release(all)
	h.restart(X)
	h.catchUp(X)
	h.elapse(midway)
	h.actor("second heir").isTooLate(handle)
}

// A late Extend puts the giver's keys back after B has come and gone.
func TestRuleHeirHasADeadline(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		giver, slow := h.actor("giver"), h.actor("slow heir")
		given := giver.gets(k.request(short), all)
		given.startsToExtend(0)
		refills := []*message{giver.take(locking(X)), giver.take(locking(Y))}
		handle := given.detach()
		h.elapse(short - time.Minute)
		slow.startsToAdopt(handle, 0)
		h.elapse(2 * time.Minute)
		h.actor("B").gets(k.rival(), all).release(all)
		for _, refill := range refills {
			giver.deliver(refill)
		}
		h.actor("late heir").isTooLate(handle)
		slow.endsTooLate()
	})
}

func TestRuleFailedHeirPutsTheKeyBack(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		handle, failed := h.actor("giver").gets(k.request(long), X|Y).detach(), h.actor("failed heir")
		failed.startsToAdopt(handle, X)
		failed.givesUp(all)
		h.actor("B").isRefused(k.rival(), X|Z)
		h.actor("heir").adopts(handle, X|Y)
	})
}

func TestRuleFailedHeirPutsBackOnlyItsOwn(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		handle, failed := h.actor("giver").gets(k.request(short), all).detach(), h.actor("failed heir")
		failed.startsToAdopt(handle, X)
		h.elapse(midway)
		held := h.actor("B").gets(k.rival(), X|Y)
		failed.givesUp(all)
		h.must(held.extend(X | Y))
	})
}

func TestRuleHeirNeverShortensTheKey(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		handle, failed := h.actor("giver").gets(k.request(long), X|Y).detach(), h.actor("failed heir")
		failed.startsToAdopt(handle, X)
		failed.givesUp(all)
		h.elapse(midway)
		h.actor("B").isRefused(k.rival(), X|Z)
		h.actor("heir").adopts(handle, X|Y)
	})
}

func TestRuleHeirGetsItsWholeTTL(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		handle := h.actor("giver").gets(k.request(short), all).detach()
		h.elapse(short - time.Minute)
		h.actor("heir").adopts(handle, all)
		h.elapse(short / 2)
		h.actor("B").isRefused(k.rival(), all)
	})
}

func TestRuleRepeatedAdoptChangesNothing(t *testing.T) {
	forEachKind(t, func(h *history, k kind) {
		handle, heir := h.actor("giver").gets(k.request(long), all).detach(), h.actor("heir")
		heir.startsToAdopt(handle, Y)
		request := heir.take(locking(X))
		heir.execute(request)
		if heir.deliver(request); heir.lease == nil {
			h.t.Fatal("the repeated request did not get the same vote")
		}
	})
}
