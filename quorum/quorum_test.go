package quorum_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/redfence/redfence/quorum"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func TestDecideAgreesWithEveryWayToFinishTheVote(t *testing.T) {
	for n := 1; n <= quorum.MaxVoters; n++ {
		for yes := 0; yes <= n; yes++ {
			for no := 0; yes+no <= n; no++ {
				want := quorum.Pending
				if 2*yes > n {
					want = quorum.Won
				} else if 2*(n-no) <= n {
					want = quorum.Lost
				}
				if got := quorum.Decide(n, yes, no); got != want {
					t.Fatalf("Decide(%d, %d, %d) = %v, want %v", n, yes, no, got, want)
				}
			}
		}
	}
}

// Voters answer in any order, fail, and get requests whose replies are lost.
func TestTokensRiseWhicheverVotersAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, quorum.MaxVoters).Draw(t, "n")
		counters := rapid.SliceOfN(rapid.Int64Range(0, 6), n, n).Draw(t, "counters")
		voters := make([]int, n)
		for i := range voters {
			voters[i] = i
		}
		luck := rapid.IntRange(0, 9)
		var last int64
		for range 20 {
			b := quorum.NewBallot(n)
			voted := make([]bool, n)
			for _, i := range rapid.Permutation(voters).Draw(t, "order") {
				if voted[i] = luck.Draw(t, "request") < 8; voted[i] {
					counters[i]++
				}
				if voted[i] && luck.Draw(t, "reply") < 8 {
					b.Vote(i, counters[i])
				} else {
					b.Refuse(i)
				}
			}
			token := b.Candidate()
			for i := 0; i < n && b.Result() == quorum.Pending; i++ {
				ok := voted[i] && counters[i] <= token && luck.Draw(t, "confirm") < 8
				if ok {
					counters[i] = token
				}
				b.Confirm(i, ok)
			}
			switch b.Result() {
			case quorum.Pending:
				t.Fatal("every voter has answered twice, and the ballot is pending")
			case quorum.Won:
				if token <= last {
					t.Fatalf("token %d follows %d", token, last)
				}
				last = token
			}
		}
	})
}

func TestCandidateAndResultNeverChangeOnceSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 7).Draw(t, "n")
		b := quorum.NewBallot(n)
		for range 40 {
			candidate, result := b.Candidate(), b.Result()
			voter := rapid.IntRange(0, n-1).Draw(t, "voter")
			switch kind := rapid.IntRange(0, 4).Draw(t, "answer"); {
			case kind < 2:
				b.Vote(voter, rapid.Int64Range(1, 3).Draw(t, "vote"))
			case kind == 2:
				b.Refuse(voter)
			case candidate != 0:
				b.Confirm(voter, kind == 3)
			}
			if candidate != 0 && b.Candidate() != candidate || result != quorum.Pending && b.Result() != result {
				t.Fatalf("%d, %v became %d, %v", candidate, result, b.Candidate(), b.Result())
			}
		}
	})
}

func TestOneVoterCountsOnce(t *testing.T) {
	b := quorum.NewBallot(3)
	b.Vote(0, 7)
	b.Vote(0, 7)
	b.Vote(1, 5)
	b.Confirm(0, true)
	if got := []int64{b.Candidate(), int64(b.Backers())}; !slices.Equal(got, []int64{7, 1}) || b.Result() != quorum.Pending {
		t.Fatalf("candidate and backers are %d, and the ballot is %v", got, b.Result())
	}
}

func ExampleBallot() {
	b := quorum.NewBallot(3)
	b.Vote(0, 6)
	b.Vote(1, 1)
	fmt.Println(b.Candidate(), b.Result())
	b.Confirm(1, true)
	fmt.Println(b.Candidate(), b.Result())
	// Output:
	// 6 pending
	// 6 won
}
