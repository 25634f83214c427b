package fencetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/redfence/redfence/fencing"
)

// Shares makes a shared read with token and expects want.
func (r Resource) Shares(token fencing.Token, want string) {
	r.T.Helper()
	if got, err := r.Store.ReadShared(r.T.Context(), r.Name, token); err != nil || got != want {
		r.T.Fatalf("shared read of %.40q with token %d = %q, %v; want %q", r.Name, token, got, err, want)
	}
}

// RefusesShared expects a shared read with token to be stale against written.
func (r Resource) RefusesShared(token, written fencing.Token) {
	r.T.Helper()
	_, err := r.Store.ReadShared(r.T.Context(), r.Name, token)
	r.isStale(err, token, written)
}

// SharedFixture checks a resource that was loaded from a stored fixture, in which
// [FixtureToken] wrote "kept" and the token two above it made a shared read.
func (r Resource) SharedFixture() {
	r.T.Helper()
	r.RefusesShared(FixtureToken-1, FixtureToken)
	r.Shares(FixtureToken+1, "kept")
	r.Refuses(FixtureToken+1, FixtureToken+2)
	r.Accepts(FixtureToken+3, "later")
	r.RefusesShared(FixtureToken+2, FixtureToken+3)
}

// BesideRelease1 checks an unused resource that a guard of release 1 also writes.
// That guard knows one token for each fence, and refuses every format but 1.
func (r Resource) BesideRelease1(write func(token fencing.Token, value string) error) {
	r.T.Helper()
	old := func(token fencing.Token, want error) {
		r.T.Helper()
		if err := write(token, fmt.Sprint("old ", token)); !errors.Is(err, want) {
			r.T.Fatalf("release 1's write with token %d: got %v, want %v", token, err, want)
		}
	}
	// With no shared reads the two work as one.
	old(10, nil)
	r.Refuses(9, 10)
	r.Accepts(20, "new")
	old(19, fencing.ErrStale)
	old(20, nil)
	r.Shares(20, "old 20")
	old(30, nil)
	r.RefusesShared(29, 30)

	// Release 1 records nothing for an equal token, so after its write with 50
	// nobody could tell that reader 40 is stale.
	r.Shares(50, "old 30")
	for _, token := range []fencing.Token{30, 50, 60} {
		old(token, fencing.ErrCorrupt)
	}
	r.Shares(40, "old 30")

	// An exclusive access hands the fence back, and what the readers left is void.
	r.Accepts(60, "new")
	old(59, fencing.ErrStale)
	old(70, nil)
	r.RefusesShared(65, 70)
	r.Shares(80, "old 70")
	r.RefusesShared(65, 70)
	r.Refuses(70, 80)
}

func sharedReadersDoNotRefuseOneAnother(r Resource) {
	r.Accepts(2, "value")
	for _, token := range []fencing.Token{5, 3, 9, 5, 2, 9} {
		r.Shares(token, "value")
	}
}

func sharedReadShutsOutAnOlderWriter(r Resource) {
	r.Shares(3, "")
	r.Refuses(2, 3)
	r.Accepts(4, "value")
	r.Shares(7, "value")
	r.Shares(5, "value")
	r.Refuses(4, 7)
	r.Refuses(6, 7) // the lower reader did not lower the fence
	r.Shares(5, "value")
}

func exclusiveAccessShutsOutAnOlderReader(r Resource) {
	r.Shares(2, "")
	r.Accepts(3, "value")
	r.RefusesShared(2, 3)
	r.Shares(5, "value")
	r.RefusesShared(2, 3)
	r.Holds(6, "value")
	r.RefusesShared(5, 6)
	r.Shares(8, "value")
	r.Accepts(8, "equal to a reader's")
	r.RefusesShared(7, 8)
}

func sharedTokensCompareExactly(r Resource) {
	for _, token := range awkwardTokens {
		r.Accepts(token-1, "value")
		r.Shares(token, "value")
		r.Shares(token-1, "value")
		r.Refuses(token-1, token)
		r.Accepts(token, "value")
		r.RefusesShared(token-1, token)
	}
}

// The oracle keeps every access that passed, and no fence.
func anyOrderFollowsTheRule(r Resource) {
	random := rand.New(rand.NewPCG(14, 17))
	every, exclusive, value := []fencing.Token{0}, []fencing.Token{0}, ""
	for step := range 80 {
		token, shared := max(1, slices.Max(every)+fencing.Token(random.IntN(6)-3)), random.IntN(3) > 0
		switch {
		case shared && token < slices.Max(exclusive):
			r.RefusesShared(token, slices.Max(exclusive))
		case shared:
			r.Shares(token, value)
			every = append(every, token)
		case token < slices.Max(every):
			r.Refuses(token, slices.Max(every))
		default:
			value = fmt.Sprint(step)
			r.Accepts(token, value)
			every, exclusive = append(every, token), append(exclusive, token)
		}
	}
}

func crowdOfSharedReadersPasses(r Resource) {
	const rounds, readers = 3, 8
	for round := range rounds {
		r := r.named(fmt.Sprint(r.Name, round))
		var all sync.WaitGroup
		for i := range readers {
			all.Go(func() {
				if _, err := r.Store.ReadShared(r.T.Context(), r.Name, fencing.Token(i+1)); err != nil {
					r.T.Errorf("token %d: %v", i+1, err)
				}
			})
		}
		all.Wait()
		r.Refuses(readers-1, readers)
		r.Shares(1, "")
	}
}

// If check and access were two steps, the next writer could land between them.
func sharedReadNeverSeesALaterWrite(r Resource) {
	const rounds, readers, reads = 6, 3, 20
	r.Accepts(1, "1")
	for writer := fencing.Token(1); writer < 2*rounds; writer += 2 {
		var all sync.WaitGroup
		read := make(chan struct{}, readers*reads)
		for range readers {
			all.Go(func() {
				var err error
				for i := 0; i < reads && err == nil; i++ {
					var seen string
					if seen, err = r.Store.ReadShared(r.T.Context(), r.Name, writer+1); err == nil && seen != writer.String() {
						r.T.Errorf("reader %d saw the write of %q", writer+1, seen)
					}
					read <- struct{}{}
				}
				if err != nil && !errors.Is(err, fencing.ErrStale) {
					r.T.Errorf("reader %d: %v", writer+1, err)
				}
			})
		}
		<-read
		err := r.Store.Write(r.T.Context(), r.Name, writer+2, (writer + 2).String())
		all.Wait()
		if err != nil {
			r.T.Fatal(err)
		}
	}
}
