// Package fencetest holds the tests that every guard has to pass.
package fencetest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redfence/redfence/fencing"
)

// A Store keeps one value for each resource, behind the guard under test.
// A resource that was never written reads as "".
type Store interface {
	Read(ctx context.Context, resource string, token fencing.Token) (string, error)
	Write(ctx context.Context, resource string, token fencing.Token, value string) error
	ReadShared(ctx context.Context, resource string, token fencing.Token) (string, error)
}

// Contract checks the fencing rule on an empty store.
func Contract(t *testing.T, store Store) {
	for _, rule := range []struct {
		name  string
		check func(Resource)
	}{
		{"LowerIsRefusedAndEqualPasses", lowerIsRefused},
		{"ReadRaisesTheFence", readRaisesTheFence},
		{"TokensCompareExactly", tokensCompareExactly},
		{"NonPositiveIsRefused", nonPositiveIsRefused},
		{"EndedContextChangesNothing", endedContextChangesNothing},
		{"NamesAreExactBytes", namesAreExactBytes},
		{"HighestWinsTheFirstUse", highestWinsTheFirstUse},
		{"NoOlderWriteFollowsARead", func(r Resource) { noOlderWriteFollows(r, store.Read) }},
		{"SharedReadersDoNotRefuseOneAnother", sharedReadersDoNotRefuseOneAnother},
		{"SharedReadShutsOutAnOlderWriter", sharedReadShutsOutAnOlderWriter},
		{"ExclusiveAccessShutsOutAnOlderReader", exclusiveAccessShutsOutAnOlderReader},
		{"SharedTokensCompareExactly", sharedTokensCompareExactly},
		{"AnyOrderFollowsTheRule", anyOrderFollowsTheRule},
		{"CrowdOfSharedReadersPasses", crowdOfSharedReadersPasses},
		{"NoOlderWriteFollowsASharedRead", func(r Resource) { noOlderWriteFollows(r, store.ReadShared) }},
		{"SharedReadNeverSeesALaterWrite", sharedReadNeverSeesALaterWrite},
	} {
		t.Run(rule.name, func(t *testing.T) { rule.check(Resource{t, store, rule.name}) })
	}
}

// A Resource makes assertions about one resource of a store.
type Resource struct {
	T     *testing.T
	Store Store
	Name  string
}

// Accepts writes value with token.
func (r Resource) Accepts(token fencing.Token, value string) {
	r.T.Helper()
	if err := r.Store.Write(r.T.Context(), r.Name, token, value); err != nil {
		r.T.Fatalf("write to %.40q with token %d: %v", r.Name, token, err)
	}
}

// Holds reads with token and expects want.
func (r Resource) Holds(token fencing.Token, want string) {
	r.T.Helper()
	if got, err := r.Store.Read(r.T.Context(), r.Name, token); err != nil || got != want {
		r.T.Fatalf("read of %.40q with token %d = %q, %v; want %q", r.Name, token, got, err, want)
	}
}

// Refuses expects both a read and a write with token to be stale against highest.
func (r Resource) Refuses(token, highest fencing.Token) {
	r.T.Helper()
	for _, err := range r.try(r.T.Context(), token) {
		r.isStale(err, token, highest)
	}
}

func (r Resource) isStale(err error, token, highest fencing.Token) {
	r.T.Helper()
	stale, ok := errors.AsType[*fencing.StaleError](err)
	if !ok || !errors.Is(err, fencing.ErrStale) || stale.Token != token || stale.Highest != highest {
		r.T.Fatalf("token %d after %d on %.40q: got %v, want a StaleError with both", token, highest, r.Name, err)
	}
}

// Fails expects every kind of access with token to fail with want.
func (r Resource) Fails(ctx context.Context, token fencing.Token, want error) {
	r.T.Helper()
	_, err := r.Store.ReadShared(ctx, r.Name, token)
	for _, err := range append(r.try(ctx, token), err) {
		if !errors.Is(err, want) {
			r.T.Fatalf("token %d on %.40q: got %v, want %v", token, r.Name, err, want)
		}
	}
}

func (r Resource) try(ctx context.Context, token fencing.Token) []error {
	_, err := r.Store.Read(ctx, r.Name, token)
	return []error{err, r.Store.Write(ctx, r.Name, token, "refused")}
}

func (r Resource) named(name string) Resource {
	r.Name = name
	return r
}

// FixtureToken is the token in every stored fixture of format 1.
const FixtureToken fencing.Token = 1798218000000001

// Fixture checks a resource that was loaded from a stored fixture, in which it
// holds "kept" behind [FixtureToken].
func (r Resource) Fixture() {
	r.T.Helper()
	r.Refuses(FixtureToken-1, FixtureToken)
	r.RefusesShared(FixtureToken-1, FixtureToken)
	r.Shares(FixtureToken, "kept")
	r.Holds(FixtureToken, "kept")
	r.Accepts(FixtureToken+1, "later")
	r.Refuses(FixtureToken, FixtureToken+1)
	r.Shares(FixtureToken+3, "later")
	r.Shares(FixtureToken+2, "later")
	r.RefusesShared(FixtureToken, FixtureToken+1)
}

func lowerIsRefused(r Resource) {
	r.Accepts(5, "first")
	r.Accepts(5, "second")
	r.Accepts(5, "second")
	r.Refuses(4, 5)
	r.Holds(5, "second")
	r.Accepts(7, "third")
	r.Refuses(5, 7)
	r.Refuses(6, 7) // a refusal did not lower the fence
	r.Holds(7, "third")
}

func readRaisesTheFence(r Resource) {
	r.Holds(2, "")
	r.Refuses(1, 2)
	r.Accepts(2, "value")
	r.Holds(3, "value")
	r.Refuses(2, 3)
}

// awkwardTokens cross the places where text order, 32 bits, Lua's printing and
// float64 go wrong.
var awkwardTokens = []fencing.Token{2, 10, 100, 1 << 31, 1 << 32, 1e10, 1e10 + 2, 1e14 + 1, 18e14 + 1, 1<<53 + 1, 1e18, math.MaxInt64}

func tokensCompareExactly(r Resource) {
	for _, token := range awkwardTokens {
		r.Accepts(token-1, "earlier")
		r.Accepts(token, token.String())
		r.Refuses(token-1, token)
		r.Holds(token, token.String())
	}
}

func nonPositiveIsRefused(r Resource) {
	for _, value := range []string{"", "value"} {
		for _, token := range []fencing.Token{0, -1, math.MinInt64} {
			r.Fails(r.T.Context(), token, fencing.ErrInvalidToken)
		}
		r.Holds(1, value)
		r.Accepts(1, "value")
	}
}

func endedContextChangesNothing(r Resource) {
	ctx, cancel := context.WithCancel(r.T.Context())
	cancel()
	r.Fails(ctx, 9, context.Canceled)
	r.Holds(1, "")
}

// Each name gets a lower token than the last, so two that share a fence clash.
func namesAreExactBytes(r Resource) {
	long := strings.Repeat("n", 4096)
	names := []string{
		"a", "A", "a ", " a", "a\x00", "a\x00b", "a\x00c", "\xff", "\xfe", "\ufffd", "\u00e9", "e\u0301", "e", "1", "01", "1.0", "",
		"{a}", "{a}:a", "a}", "{}a", "{a", "}{a}", "a{b}{c}", "a/b", "../a", "%61", "a\r\nb", `'; DROP TABLE t; --`, `"]]\`, "?", "$1",
		long, long + "a", long + "b",
	}
	for i, name := range names {
		r.named(name).Accepts(fencing.Token(1000-i), strconv.Itoa(i))
	}
	for i, name := range names {
		r.named(name).RefusesShared(1, fencing.Token(1000-i))
		r.named(name).Refuses(1, fencing.Token(1000-i))
		r.named(name).Holds(fencing.Token(1000-i), strconv.Itoa(i))
	}
}

func highestWinsTheFirstUse(r Resource) {
	const rounds, writers = 10, 8
	for round := range rounds {
		r := r.named(fmt.Sprint(r.Name, round))
		var all sync.WaitGroup
		start := make(chan struct{})
		for i := range writers {
			token := fencing.Token((i+round)%writers + 1)
			all.Go(func() {
				<-start
				err := r.Store.Write(r.T.Context(), r.Name, token, token.String())
				if err != nil && (token == writers || !errors.Is(err, fencing.ErrStale)) {
					r.T.Errorf("token %d: %v", token, err)
				}
			})
		}
		close(start)
		all.Wait()
		r.Refuses(writers-1, writers)
		r.Holds(writers, strconv.Itoa(writers))
	}
}

// If check and access were two steps, a write that had passed its check could
// land between the next holder's two reads.
func noOlderWriteFollows(r Resource, read func(context.Context, string, fencing.Token) (string, error)) {
	const rounds, writers, writes = 10, 3, 10
	for token := fencing.Token(1); token <= rounds; token++ {
		var all sync.WaitGroup
		wrote := make(chan struct{}, writers*writes)
		for writer := range writers {
			all.Go(func() {
				var err error
				for i := 0; i < writes && err == nil; i++ {
					err = r.Store.Write(r.T.Context(), r.Name, token, fmt.Sprint(token, writer, i))
					wrote <- struct{}{}
				}
				if err != nil && !errors.Is(err, fencing.ErrStale) {
					r.T.Errorf("token %d: %v", token, err)
				}
			})
		}
		<-wrote
		seen, err := read(r.T.Context(), r.Name, token+1)
		all.Wait()
		if err != nil {
			r.T.Fatal(err)
		}
		r.Holds(token+1, seen)
	}
}
