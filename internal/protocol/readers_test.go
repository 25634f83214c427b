package protocol_test

import (
	"errors"
	"testing"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

func TestRuleWriterRefusesReaders(t *testing.T) {
	h := begin(t, 3)
	written, reader := h.actor("writer").gets(lock(long), X|Y), h.actor("reader")
	reader.isRefused(shared(long), Y|Z)
	written.release(all)
	reader.gets(shared(long), Y|Z)
}

func TestRuleNobodysKeyRefusesReaders(t *testing.T) {
	h := begin(t, 3)
	h.actor("writer").gets(lock(long), X|Y)
	leaveNobodysKey(h, lock(long), Z)
	h.actor("reader").isRefused(shared(long), X|Z)
}

// The live entry hides among many that have expired, at another place under each name.
func TestRuleAnyLiveReaderRefusesAWriter(t *testing.T) {
	h := begin(t, 3)
	names, dead, writer := []string{"a", "b", "c", "d", "e", "f"}, h.actor("dead"), h.actor("writer")
	for _, n := range names {
		h.actor("reader").gets(shared(long, n), X|Y)
	}
	for range 60 {
		dead.gets(shared(short, names...), X|Y)
	}
	h.elapse(midway)
	for _, n := range names {
		writer.isRefused(lock(long, n), Y|Z)
	}
}

func TestRuleEachReaderHasItsOwnExpiry(t *testing.T) {
	h := begin(t, 3)
	writer := h.actor("writer")
	read := h.actor("reader").gets(shared(long), all)
	h.actor("dead").gets(shared(short), all)
	h.elapse(midway)
	writer.isRefused(lock(long), all)

	h.actor("also dead").gets(shared(short), all)
	h.elapse(midway)
	read.release(all)
	writer.gets(lock(long), all)
}

func TestRuleReaderReleasesOnlyItsEntry(t *testing.T) {
	h := begin(t, 3)
	writer := h.actor("writer")
	first, second := h.actor("first").gets(shared(long), all), h.actor("second").gets(shared(long), all)
	first.release(all)
	writer.isRefused(lock(long), all)
	second.release(all)
	writer.gets(lock(long), all)
}

func TestRuleConfirmRaisesTheCounterForAReader(t *testing.T) {
	h := begin(t, 3)
	h.raise(X, 100)
	h.actor("reader").gets(shared(long), X|Y).release(all)
	h.actor("writer").gets(lock(long), Y|Z)
}

func TestRuleConfirmNeedsTheReadersOwnEntry(t *testing.T) {
	h := begin(t, 3)
	reader := h.actor("reader")
	h.raise(X, 100)
	reader.asks(shared(long), 0)
	reader.run(to(X|Y, wire.KindAcquire))
	h.do(Y, "del", name) // as a jump of its clock would
	h.actor("other reader").gets(shared(long), Y|Z)
	if reader.ends(X|Y) != nil {
		t.Fatal("Y confirmed for a reader that it has no entry for")
	}
}

// Between the token and Z's higher vote, a writer may have had the same token.
func TestRuleConfirmChecksTheReadersVote(t *testing.T) {
	h := begin(t, 3)
	reader := h.actor("reader")
	h.raise(X, 100)
	h.raise(Z, 200)
	reader.asks(shared(long), 0)
	reader.run(to(X|Y, wire.KindAcquire))
	if reader.ends(X|Z) != nil {
		t.Fatal("Z confirmed a token below its own vote")
	}
}

func TestRuleExtendLengthensOnlyTheReadersEntry(t *testing.T) {
	h := begin(t, 3)
	writer := h.actor("writer")
	read := h.actor("reader").gets(shared(short), all)
	h.actor("dead").gets(shared(short), all)
	h.must(read.extend(all))
	h.elapse(midway)
	writer.isRefused(lock(long), all)
	read.release(all)
	writer.gets(lock(long), all)
}

func TestRuleRefilledEntryDoesNotCount(t *testing.T) {
	h := begin(t, 3)
	read := h.actor("reader").gets(shared(short), all)
	h.do(X|Y, "del", name)
	h.actor("other reader").gets(shared(long), all)
	if err := read.extend(all); !errors.Is(err, protocol.ErrLost) {
		t.Fatalf("a reader whose entries had gone extended with %v", err)
	}
}

func TestRuleEveryReaderIsCopied(t *testing.T) {
	for _, freed := range []protocol.Set{Y, Z} {
		h := begin(t, 3)
		reads := map[protocol.Set]*lease{Y: h.actor("on Y").gets(shared(long), X|Y), Z: h.actor("on Z").gets(shared(long), X|Z)}
		h.restart(X)
		h.catchUp(X)
		reads[freed].release(all)
		h.actor("writer").isRefused(lock(long), X|freed)
		h.actor("third").gets(shared(long), X|freed)
	}
}

func TestRuleReaderAndWriterGiveNobodysKey(t *testing.T) {
	t.Run("the writer holds", func(t *testing.T) {
		h := begin(t, 3)
		h.actor("writer").gets(lock(long), X|Y)
		leaveNobodysKey(h, shared(long), Z)
		h.actor("reader").isRefused(shared(long), X|Z)
	})
	t.Run("the reader holds", func(t *testing.T) {
		h := begin(t, 3)
		h.actor("reader").gets(shared(long), X|Y)
		leaveNobodysKey(h, lock(long), Z)
		h.actor("writer").isRefused(lock(long), X|Z)
	})
}
