package election_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

const name = "scheduler"

var (
	must    = locktest.Must
	wantErr = locktest.WantErr
	long    = redlock.WithTTL(time.Minute)
)

// A term is one call of lead, which returns what the test sends to end.
type term struct {
	ctx   context.Context
	token fencing.Token
	end   chan error
}

type campaign struct {
	t      *testing.T
	terms  chan term
	result chan error
	cancel context.CancelFunc
}

func run(t *testing.T, e *election.Election) *campaign {
	ctx, cancel := context.WithCancel(t.Context())
	c := &campaign{t: t, terms: make(chan term, 8), result: make(chan error, 1), cancel: cancel}
	go func() {
		c.result <- e.Run(ctx, func(ctx context.Context, token fencing.Token) error {
			term := term{ctx, token, make(chan error, 1)}
			c.terms <- term
			select {
			case err := <-term.end:
				return err
			case <-t.Context().Done():
				return nil
			}
		})
	}()
	return c
}

func (c *campaign) term() term { c.t.Helper(); return locktest.Await(c.t, "a term", c.terms) }
func (c *campaign) err() error { c.t.Helper(); return locktest.Await(c.t, "Run to return", c.result) }

func TestCancelledLeaderRenewsUntilItsWorkHasStopped(t *testing.T) {
	t.Parallel()
	const ttl = 3 * time.Second
	bed := locktest.WarmBed(t, 3)
	// One label for both: ownership does not rest on it.
	e := election.New(bed.Open(), name, "twin", redlock.WithTTL(ttl))
	leader := run(t, e)
	first := leader.term()
	follower := run(t, election.New(bed.Open(), name, "twin", long))

	leader.cancel()
	locktest.Await(t, "lead's context to end", first.ctx.Done())
	select {
	case <-follower.terms:
		t.Fatal("the follower leads while the leader still works")
	case <-time.After(2 * ttl):
	}
	must(t, e.IsLeader(t.Context()))
	bed.Do(nil, "pexpire", name, 600_000) // only a release can free it now

	first.end <- nil
	wantErr(t, leader.err(), context.Canceled)
	wantErr(t, e.IsLeader(t.Context()), election.ErrNotLeader)
	if second := follower.term(); second.token <= first.token {
		t.Fatalf("token %d follows %d", second.token, first.token)
	}
}

func TestRunCampaignsAgainAfterALossOnceLeadHasReturned(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	e := election.New(bed.Open(), name, "a", redlock.WithTTL(3*time.Second))
	wantErr(t, e.IsLeader(t.Context()), election.ErrNotLeader)
	c := run(t, e)
	first := c.term()

	bed.Do(nil, "set", name, "another holder's")
	locktest.Await(t, "the loss", first.ctx.Done())
	wantErr(t, context.Cause(first.ctx), redlock.ErrLost)
	wantErr(t, e.IsLeader(t.Context()), election.ErrNotLeader)
	bed.Do(nil, "del", name)
	// The lock stays free while lead has not returned.
	lease, err := bed.Open().Acquire(locktest.Context(t), name)
	must(t, err)
	must(t, lease.Release(t.Context()))

	first.end <- first.ctx.Err()
	second := c.term()
	if second.token <= lease.Token() {
		t.Fatalf("token %d follows %d", second.token, lease.Token())
	}
	own := errors.New("done")
	second.end <- own
	wantErr(t, c.err(), own)
	bed.AwaitHolding(name, 0)
}

func TestLeaderIsTheMajoritysHolder(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 5)
	bed.Do([]int{0, 1}, "set", name, fmt.Sprintf("%032d:9000000000000000:loser", 1), "px", 60_000)
	bed.Raise(2, name, 10)
	watcher := election.New(bed.Open(), name, "")
	next, stop := iter.Pull2(watcher.Watch(locktest.Context(t)))
	defer stop()
	want := func(leader election.Leader, target error) {
		t.Helper()
		got, err := watcher.Leader(t.Context())
		watched, watchErr, _ := next()
		if got != leader || watched != leader || !errors.Is(err, target) || !errors.Is(watchErr, target) {
			t.Fatalf("Leader: %+v, %v; Watch: %+v, %v; want %+v, %v", got, err, watched, watchErr, leader, target)
		}
	}
	want(election.Leader{}, election.ErrNoLeader)

	c := run(t, election.New(bed.Open(), name, "winner", long))
	term := c.term()
	want(election.Leader{ID: "winner", Token: term.token}, nil)

	term.end <- nil
	must(t, c.err())
	want(election.Leader{}, election.ErrNoLeader)

	bed.Kill(2, 3, 4)
	want(election.Leader{}, redlock.ErrNoQuorum)
}

func TestLeaderDoesNotReportAVoteThatMayBeOutbid(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	bed.Raise(2, name, 10)
	candidate := bed.Client()
	locktest.AwaitState(t, candidate.Client, redlock.Voting, 0, 1, 2) // an unknown mark would have it start over
	var votes []*locktest.Gate
	for _, link := range candidate.Links {
		votes = append(votes, link.HoldReplies("acquire"))
		link.Hold("confirm")
	}
	c := run(t, election.New(candidate.Client, name, "a", long))
	bed.AwaitHolding(name, 3)
	votes[1].Open()
	votes[2].Open()

	// The watcher hears two equal votes, and not the higher one that wins.
	partial := bed.Reaching(0, 1)
	_, err := partial.Inspect(t.Context(), name)
	locktest.Must(t, err)
	watcher := election.New(partial.Client, name, "")
	_, err = watcher.Leader(t.Context())
	wantErr(t, err, election.ErrNoLeader)
	for _, link := range candidate.Links {
		link.Heal()
	}
	token := c.term().token
	if got, err := watcher.Leader(t.Context()); err != nil || got.Token != token {
		t.Fatalf("got %+v, %v; want token %d", got, err, token)
	}
}

func TestBadSettingsEndRunAndWatch(t *testing.T) {
	t.Parallel()
	client := locktest.WarmBed(t, 1).Open()
	wantErr(t, run(t, election.New(client, name, "a", redlock.WithPermits(2))).err(), redlock.ErrConfig)
	nameless := election.New(client, "", "a")
	wantErr(t, run(t, nameless).err(), redlock.ErrConfig)
	var errs []error
	for _, err := range nameless.Watch(locktest.Context(t)) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], redlock.ErrConfig) {
		t.Fatalf("Watch yielded %v", errs)
	}
}
