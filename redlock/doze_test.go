package redlock_test

import (
	"errors"
	"testing"
	"time"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/redlock"
)

type turn struct {
	waiter int
	lease  *redlock.Lease
	err    error
}

// queueUp has n clients wait one after another, until most of them doze. It also
// returns how many connections there were before each.
func (b *bubble) queueUp(n int, opts ...redlock.LockOption) (turns chan turn, pipesBefore []int) {
	turns = make(chan turn, n)
	for i := range n {
		b.change(func() { pipesBefore = append(pipesBefore, len(b.pipes)) })
		c := b.open()
		go func() {
			lease, err := c.Acquire(b.t.Context(), name, append(opts, redlock.WithMaxWait(time.Minute))...)
			turns <- turn{i, lease, err}
		}()
		time.Sleep(time.Millisecond)
	}
	time.Sleep(2 * time.Second)
	return turns, pipesBefore
}

// callsIn counts the calls that one master gets in the next d.
func (b *bubble) callsIn(d time.Duration) (n int) {
	b.change(func() { n = -len(b.calls) })
	time.Sleep(d)
	b.change(func() { n += len(b.calls) })
	return n
}

var waitingKinds = map[string][]redlock.LockOption{"lock": nil, "semaphore": {redlock.WithPermits(1)}}

func TestTimingFarWaitersAskRarelyAndKeepTheirTurn(t *testing.T) {
	for kind, opts := range waitingKinds {
		t.Run(kind, func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *bubble) {
				const waiters = 40
				last := take(t, b.open(), name, append(opts, redlock.WithAutoRenew())...)
				turns, _ := b.queueUp(waiters, opts...)
				if calls, polling := b.callsIn(12*time.Second), waiters*12*4; calls > polling/3 {
					t.Errorf("got %d calls, where polling takes %d", calls, polling)
				}
				for want := range waiters {
					time.Sleep(5 * time.Millisecond)
					start := time.Now()
					must(t, last.Release(t.Context()))
					got := <-turns
					if last = got.lease; got.waiter != want || got.err != nil {
						t.Fatalf("got %+v in place of waiter %d", got, want)
					}
					wantTook(t, "a hand-over", start, 0, 0)
				}
			})
		})
	}
}

func TestTimingARunOfFrozenWaitersCostsOneTicketsLife(t *testing.T) {
	for kind, opts := range waitingKinds {
		t.Run(kind, func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *bubble) {
				holder := take(t, b.open(), name, append(opts, redlock.WithAutoRenew())...)
				turns, pipesBefore := b.queueUp(41, opts...)
				b.change(func() {
					b.refuses = true
					for _, p := range b.pipes[pipesBefore[0]:pipesBefore[40]] {
						p.frozen = true
					}
				})
				start := time.Now()
				must(t, holder.Release(t.Context()))
				if got := <-turns; got.waiter != 40 || got.err != nil {
					t.Fatalf("got %+v", got)
				}
				wantTook(t, "the next grant", start, 600*time.Millisecond, time.Second)
			})
		})
	}
}

func TestTimingFarWaiterFollowsADeadHolderAndDeadWaiters(t *testing.T) {
	// A permit's expiry is noticed only once the dead dozers' tickets have run out.
	for kind, late := range map[string]time.Duration{"lock": 5 * time.Millisecond, "semaphore": 5 * time.Second} {
		t.Run(kind, func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *bubble) {
				start, opts := time.Now(), waitingKinds[kind]
				take(t, b.open(), name, append(opts, redlock.WithTTL(4*time.Second))...)
				turns, pipesBefore := b.queueUp(41, opts...)
				b.change(func() {
					b.refuses = true
					for _, p := range b.pipes[:pipesBefore[40]] {
						p.silent = true
					}
				})
				must(t, (<-turns).err)
				wantTook(t, "the next grant", start, 4*time.Second, 4*time.Second+late)
			})
		})
	}
}

func TestTimingWatcherAsksRarelyAndHearsOfEachChange(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c, views := b.open(), make(chan election.Leader, 10)
		watcher := election.New(b.open(), name, "")
		go func() {
			for leader, err := range watcher.Watch(t.Context()) {
				if err == nil || errors.Is(err, election.ErrNoLeader) {
					views <- leader
				}
			}
		}()
		lead := func(lease *redlock.Lease, err error) *redlock.Lease {
			must(t, err)
			must(t, lease.Extend(t.Context(), lease.TTL()))
			return lease
		}
		sees := func(what string, lease *redlock.Lease) {
			t.Helper()
			start, want := time.Now(), election.Leader{}
			if lease != nil {
				want = election.Leader{ID: what, Token: lease.Token()}
			}
			if got := <-views; got != want {
				t.Fatalf("%s: got %+v", what, got)
			}
			wantTook(t, what, start, 0, 30*time.Millisecond)
			time.Sleep(time.Second)
			if calls := b.callsIn(3 * time.Second); calls > 8 { // with the other client's beats
				t.Errorf("%s: got %d calls", what, calls)
			}
		}

		sees("no leader", nil)
		first := lead(c.Acquire(t.Context(), name, redlock.WithOwner("a leader")))
		sees("a leader", first)
		handle, err := first.Detach()
		must(t, err)
		second := lead(c.Adopt(t.Context(), handle, redlock.WithOwner("a hand-over")))
		sees("a hand-over", second)
		must(t, second.Release(t.Context()))
		sees("a release", nil)
		third := lead(c.Acquire(t.Context(), name, redlock.WithOwner("the last"), redlock.WithTTL(5*time.Second)))
		expiry := time.Now().Add(5 * time.Second)
		sees("the last", third)
		time.Sleep(time.Until(expiry))
		sees("an expiry", nil)
	})
}

func TestTimingClientGivesWayToItsSuccessor(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		holder, c := take(t, b.open(), name), b.open()
		time.AfterFunc(time.Second, func() { must(t, holder.Release(t.Context())) })
		lease := obtain(t, c, name)
		turns, _ := b.queueUp(1)
		must(t, lease.Release(t.Context()))
		start := time.Now()
		time.AfterFunc(time.Second, func() { must(t, (<-turns).lease.Release(t.Context())) })
		obtain(t, c, name)
		if tries := b.sent("acquire_wanted", start); len(tries) < 2 || tries[0] != 0 || tries[1] != time.Millisecond {
			t.Errorf("the successor and the client tried at %v", tries)
		}
	})
}
