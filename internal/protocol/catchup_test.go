package protocol_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// Each test is a history that ends in two holders or a bad token without the
// rule in its name. These are the rules of marks, and of steps 1 to 3, 5 and 6.

var (
	puts  = to(all, wire.KindPut)
	admit = to(all, wire.KindAdmit)
)

// voteAcrossARestart has X vote for A and restart, and Y vote for A after its scan.
func voteAcrossARestart(h *history) {
	h.t.Helper()
	a, b := h.actor("A"), h.actor("B")
	a.asks(lock(long), X)
	h.restart(X)
	h.catchUpUntil(admit)
	a.ends(Y)
	h.catchUp(X)
	b.gets(lock(long), X|Z)
}

func TestRuleFence(t *testing.T) { voteAcrossARestart(begin(t, 3)) }

func TestRuleFenceBeforeScan(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	a.asks(lock(long), X)
	h.restart(X)
	h.catchUpUntil(to(Y, wire.KindFence))
	if a.ends(Y) == nil {
		t.Fatal("a vote from before the Fence did not count")
	}
	h.catchUp(X)
	b.isRefused(lock(long), X|Z)
}

func TestRuleNewFenceForEachSince(t *testing.T) {
	h := begin(t, 3)
	h.restart(X)
	h.catchUp(X)
	voteAcrossARestart(h)
}

func TestRuleMarksInExtend(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	a.gets(lock(short), X|Y).startsToExtend(X)
	h.restart(X)
	h.catchUpUntil(admit)
	a.reaches(Y)
	h.catchUp(X)
	h.elapse(midway)
	b.gets(lock(long), X|Z)
}

func TestRuleConfirmUsesTheMarksOfItsAcquire(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	h.raise(Y, 100)
	a.asks(lock(short), X)
	highVote := a.execute(a.take(locking(Y)))
	h.restart(Y)
	h.catchUp(Y)
	a.hears(X).hear(highVote)
	a.ends(X)
	h.elapse(midway)
	b.gets(lock(long), Y|Z)
}

// A master that sits out has no mark that a client could hear and then expect.
// What is left to show is that having heard none is not taken for a match.
func TestRuleMarkChangesAtAdmit(t *testing.T) {
	h := begin(t, 3)
	a := h.actor("A")
	h.restart(X)
	h.catchUpUntil(admit)
	h.raise(Y, 100) // above the floor that X is about to get
	a.hears(all).asks(lock(long), Y)
	h.catchUp(X)
	if a.run(locking(X)); a.lease != nil {
		t.Fatal("X's vote counted in a round that began while X sat out")
	}
	if a.ends(X|Y) == nil {
		t.Fatalf("the round was not repeated: %v", a.err())
	}
}

func TestRuleSinceNeverRepeatsAfterAnOldSnapshot(t *testing.T) {
	h := begin(t, 3)
	restartFromSnapshot := h.snapshot(X)
	restartFromSnapshot()
	h.catchUp(X)
	a, b := h.actor("A"), h.actor("B")
	h.raise(Y, 100)
	a.asks(lock(long), Y)
	h.restart(Y)
	h.catchUp(Y) // the Fence changes the mark that A expects of X
	restartFromSnapshot()
	h.catchUp(X)
	a.ends(X)
	b.gets(lock(long), Y|Z)
}

func TestRuleSinceNeverRepeatsAfterAClockStep(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	a.gets(lock(long), X|Y)
	h.restart(X)
	h.catchUpUntil(admit)
	sameTime := h.field(X, "since")
	h.restart(X)
	b.hears(X)
	h.do(X, "hset", wire.StateKey(""), "since", sameTime)
	h.helper.deliver(h.helper.take(admit))
	b.isRefused(lock(long), X|Z)
}

func TestRuleEnoughVotersAreScanned(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	a.gets(lock(long), X|Y)
	h.restart(X)
	h.helper.hears(X).runLosing(anything, to(Y))
	b.isRefused(lock(long), X|Z)
}

func TestRuleOnlyVotersAreScanned(t *testing.T) {
	for when, held := range map[string]wire.Kind{"before its Fence": wire.KindFence, "after its Fence": wire.KindScan} {
		t.Run("Y restarts "+when, func(t *testing.T) {
			h := begin(t, 3)
			a, b := h.actor("A"), h.actor("B")
			a.gets(lock(long), X|Y)
			h.restart(X)
			h.catchUpUntil(to(Y, held))
			h.restart(Y)
			h.helper.settle(anything)
			b.isRefused(lock(long), X|Z)
		})
	}
}

// scanHalf has A hold more names than a page has, restarts X, and reads Y's first page.
func scanHalf(h *history, holding protocol.Set) (names []string) {
	for i := range wire.MaxNames {
		names = append(names, fmt.Sprintf("job-%04d", i))
	}
	h.actor("A").gets(lock(long, names...), holding)
	h.restart(X)
	h.catchUpUntil(to(Y, wire.KindScan))
	h.helper.deliver(h.helper.take(to(Y, wire.KindScan)))
	return names
}

func wantAllCopied(h *history, names []string) {
	h.t.Helper()
	if n := h.onX(names...); n != len(names) {
		h.t.Fatalf("X votes with %d of A's %d keys", n, len(names))
	}
}

// Only a new process has another order, so the check of the process guards this too.
func TestRuleOneAdmitUnderAScan(t *testing.T) {
	h := begin(t, 5)
	rival := h.actor("rival")
	names := scanHalf(h, X|Y|Z)
	h.replaceProcess(Y, false)
	if rival.hears(Y).settle(not(to(X, wire.KindClaim))); !h.votes(Y) {
		t.Fatal("Y still sits out")
	}
	h.catchUp(X)
	wantAllCopied(h, names)
}

// With trusted persistence a voter keeps its mark through a restart.
func TestRuleOneProcessUnderAScan(t *testing.T) {
	h := begin(t, 3, func(h *history) { h.trusted = true })
	names := scanHalf(h, X|Y)
	h.replaceProcess(Y, true)
	h.catchUp(X)
	wantAllCopied(h, names)
}

// oldKey returns a restart of X from a snapshot with the key of an attempt that is over.
func oldKey(h *history) (restart func()) {
	gone := h.actor("gone")
	gone.asks(lock(short), X)
	restart = h.snapshot(X)
	gone.givesUp(all)
	return restart
}

func TestRulePutOverwrites(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	restartFromSnapshot := oldKey(h)
	a.gets(lock(long), X|Y)
	restartFromSnapshot()
	h.catchUp(X)
	h.elapse(midway)
	b.isRefused(lock(long), X|Z)
}

func TestRulePutChecksSince(t *testing.T) {
	h := begin(t, 3)
	a, b, slow := h.actor("A"), h.actor("B"), h.actor("slow")
	oldKey(h)()
	slow.hears(X).run(not(puts))
	noKey := slow.take(puts)
	h.pause(time.Second) // its claim is over
	h.catchUp(X)
	a.gets(lock(long), X|Y)
	slow.deliver(noKey)
	b.isRefused(lock(long), X|Z)
}

func TestRuleAdmitChecksSince(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	a.gets(lock(long), X|Y)
	h.restart(X)
	h.catchUpUntil(admit)
	h.restart(X)
	h.helper.deliver(h.helper.take(admit))
	b.isRefused(lock(long), X|Z)
}

func TestRuleAdmitWaitsForThePuts(t *testing.T) {
	h := begin(t, 3)
	a, b := h.actor("A"), h.actor("B")
	a.gets(lock(long), X|Y)
	h.restart(X)
	h.catchUpUntil(puts)
	b.isRefused(lock(long), X|Z)
}

// leaveZBehind takes tokens that stand on X and Y only.
func leaveZBehind(h *history) {
	a := h.actor("A")
	for range 3 {
		a.gets(lock(long), X|Y).release(all)
	}
}

func TestRuleFloor(t *testing.T) {
	h := begin(t, 3)
	leaveZBehind(h)
	h.restart(X)
	h.catchUp(X)
	h.actor("B").gets(lock(long), X|Z)
}

func TestRuleFenceAnswersTheFloor(t *testing.T) {
	h := begin(t, 3)
	leaveZBehind(h)
	h.restart(X)
	h.catchUp(X)
	h.restart(Y)
	h.catchUp(Y)
	h.actor("B").gets(lock(long), Y|Z)
}

// Release 1 ignores marks, and catch-up does not know its keys.
func TestRuleUpgradedVotersMatureFirst(t *testing.T) {
	h := begin(t, 3, func(h *history) { h.format1 = true })
	b := h.actor("B")
	h.do(X|Y, "set", name, "0123456789abcdef0123456789abcdef:7:release 1", "px", long.Milliseconds())
	upgrade := h.helper.at().Upgrade(nil)
	h.helper.run(anything)
	_, err := upgrade.Result()
	h.must(err)
	h.elapse(midway)
	h.restart(X)
	h.helper.hears(X).settle(anything)
	b.isRefused(lock(long), X|Z)

	h.elapse(maxTTL - midway + time.Minute) // Y and Z are mature, and X's sit-out is not over
	h.catchUp(X)
	b.gets(lock(long), X|Z)
}

// X is the only master that still knows of A's TTL when the others sit out.
func TestRuleLongCopyLengthensSitOuts(t *testing.T) {
	h := begin(t, 3)
	b := h.actor("B")
	b.client.MaxTTL = short
	h.actor("A").gets(lock(long), X|Y)
	h.restart(X)
	h.catchUp(X)
	h.restart(Y | Z)
	b.hears(all).run(anything)
	h.elapse(midway)
	b.at().Status(nil)
	b.run(anything)
	b.isRefused(lock(short), Y|Z)
}
