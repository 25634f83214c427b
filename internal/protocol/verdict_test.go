package protocol_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// The rules of catch-up's step 4: which keys X gets.

func TestRuleMastersNotScannedCount(t *testing.T) {
	h := begin(t, 5)
	a, b := h.actor("A"), h.actor("B")
	a.gets(lock(long), X|Y|Z)
	h.restart(X)
	if h.helper.hears(X).runLosing(anything, to(Y)); !h.votes(X) {
		t.Fatal("three voters of five were not enough")
	}
	b.isRefused(lock(long), X|U|V)
}

// leaveNobodysKey restarts X while an attempt that then fails has keys on other masters than the holder.
func leaveNobodysKey(h *history, failing protocol.Request, on protocol.Set) {
	h.t.Helper()
	loser := h.actor("loser")
	loser.asks(failing, on)
	h.restart(X)
	h.catchUp(X)
	loser.givesUp(all)
}

func TestRuleNobodysKey(t *testing.T) {
	h := begin(t, 3)
	h.actor("A").gets(lock(short), X|Y)
	leaveNobodysKey(h, lock(long), Z)
	h.actor("B").isRefused(lock(long), X|Z)
}

func TestRuleNobodysKeyCountsForEveryAttempt(t *testing.T) {
	h := begin(t, 5)
	h.actor("A").gets(lock(long), X|Y|Z)
	leaveNobodysKey(h, lock(long), U|V)
	h.restart(Y)
	h.catchUp(Y)
	h.actor("B").isRefused(lock(long), Y|U|V)
}

func TestRuleNobodysKeyIsCopied(t *testing.T) {
	h := begin(t, 3)
	h.actor("A").gets(lock(long), X|Y)
	leaveNobodysKey(h, lock(long), Z)
	h.restart(Y)
	h.catchUp(Y)
	h.actor("B").isRefused(lock(long), Y|Z)
}

// Nobody's key may stand for another attempt's vote, so it is no vote for A.
func TestRuleExtendRefusesNobodysKey(t *testing.T) {
	h := begin(t, 5)
	held := h.actor("A").gets(lock(short), X|Y|Z)
	leaveNobodysKey(h, lock(short), U|V)
	if held.extend(X|Y|Z) == nil {
		t.Fatal("A counted a master that does not hold its key")
	}
	if h.elapse(midway); h.onX(name) != 0 {
		t.Fatal("nobody's key was lengthened")
	}
}

func TestRuleLargestTTL(t *testing.T) {
	for _, missed := range []protocol.Set{Y, Z} {
		h := begin(t, 3)
		h.must(h.actor("A").gets(lock(short), all).extend(all &^ missed))
		h.restart(X)
		h.catchUp(X)
		h.elapse(midway)
		h.actor("B").isRefused(lock(long), X|missed)
	}
}

func TestRuleNobodysKeyHasTheLargestTTL(t *testing.T) {
	for _, missed := range []protocol.Set{Y, Z} {
		h := begin(t, 3)
		h.actor("A").gets(lock(long), all&^missed)
		leaveNobodysKey(h, lock(short), missed)
		h.elapse(midway)
		h.actor("B").isRefused(lock(long), X|missed)
	}
}

func TestRuleLookAgainNeedsTheSameAdmit(t *testing.T) {
	for state, comesBack := range map[string]bool{"sits out": false, "has nobody's key": true} {
		t.Run("Y "+state, func(t *testing.T) {
			h := begin(t, 5)
			b, loser, rival := h.actor("B"), h.actor("loser"), h.actor("rival")
			h.actor("A").gets(lock(long), X|Y|Z)
			loser.asks(lock(long), U)
			h.restart(X)
			h.catchUpUntil(to(Y, wire.KindReread))
			h.restart(Y)
			if comesBack {
				rival.hears(Y).settle(not(to(X, wire.KindClaim)))
			}
			h.catchUp(X)
			loser.givesUp(all)
			b.isRefused(lock(long), X|U|V)
		})
	}
}

func TestRuleOnlyTheGroupsKeysAreCopiedAndSwept(t *testing.T) {
	h := begin(t, 3)
	foreign := map[string]string{
		"billing:job": wire.Value{Attempt: wire.NewAttemptID("billing:", false, h.now, 1), Vote: 7, Owner: "another group"}.String(),
		"redsync":     "c2VjcmV0IHZhbHVlIGhlcmU=",
		"session":     wire.Tag("") + strings.Repeat("a", 27) + ":cart",
		"query":       "?utm_source=newsletter&next=http://shop/",
	}
	h.actor("A").gets(lock(long), X|Y)
	h.restart(X)
	for key, value := range foreign {
		h.do(Y|Z, "set", key, value, "px", long.Milliseconds())
		h.do(X, "set", key+" on X", value, "px", long.Milliseconds())
	}
	h.do(all, "hset", "cart", "item", "1")
	h.do(all, "pexpire", "cart", long.Milliseconds())
	h.catchUp(X)
	for key := range foreign {
		if h.onX(key) != 0 {
			t.Errorf("%q was copied", key)
		}
		if h.onX(key+" on X") == 0 {
			t.Errorf("%q was swept", key)
		}
	}
	if h.onX(name, "cart") != 2 {
		t.Error("X lacks A's key, or its own hash")
	}
}

func TestRuleForeignValueIsNeverReadWhole(t *testing.T) {
	h := begin(t, 3)
	h.restart(X)
	h.do(all, "setrange", "video", 8<<20, "end")
	h.do(all, "pexpire", "video", long.Milliseconds())
	h.do(all, "config", "resetstat")
	h.catchUp(X)
	for _, master := range []protocol.Set{X, Y, Z} {
		counts, err := h.redis(master).Info(t.Context(), "commandstats").Result()
		h.must(err)
		if whole := regexp.MustCompile(`cmdstat_(get|mget|dump):calls=\d+`).FindString(counts); whole != "" {
			t.Fatalf("a value was read whole: %s", whole)
		}
	}
}
