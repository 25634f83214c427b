package redlock_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/redlock"
)

// The defaults.
const (
	ttl         = 10 * time.Second
	nodeTimeout = time.Second
)

var validity = clock.Validity(ttl, 0.01)

func wantTook(t *testing.T, what string, start time.Time, least, most time.Duration) {
	t.Helper()
	if took := time.Since(start); took < least || took > most {
		t.Fatalf("%s took %v, want %v to %v", what, took, least, most)
	}
}

// sent returns how long after start the first master ran each call with an operation.
func (b *bubble) sent(op string, start time.Time) (times []time.Duration) {
	b.change(func() {
		for _, call := range b.calls {
			if !call.at.Before(start) && slices.Contains(call.args, any(op)) {
				times = append(times, call.at.Sub(start))
			}
		}
	})
	return times
}

func anyPipe(*pipe) bool { return true }

func TestTimingContextsEndJustBeforeTheValidity(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.open()
		b.change(func() { b.delay = 300 * time.Millisecond })
		start := time.Now()
		lease := obtain(t, c, name)
		if got := lease.Until().Sub(start); got != validity {
			t.Fatalf("the lease is valid for %v from its request", got)
		}
		derived, cancel := context.WithCancel(lease.Context())
		defer cancel()
		within, cancel := lease.Within(t.Context())
		defer cancel()
		done := within.Done()
		b.freeze()

		<-derived.Done()
		<-done
		wantTook(t, "the end", start, validity-50*time.Millisecond, validity-time.Nanosecond)
		wantErr(t, context.Cause(derived), redlock.ErrLost, "ran out")
		wantErr(t, context.Cause(within), redlock.ErrLost, "ran out")
	})
}

func TestTimingRenewalComesEachThirdAndStopsAtRelease(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c, start := b.open(), time.Now()
		lease := obtain(t, c, name, redlock.WithTTL(9*time.Second), redlock.WithAutoRenew())
		time.Sleep(10 * time.Second)
		must(t, lease.Release(t.Context()))
		time.Sleep(20 * time.Second)
		if got := b.sent("extend_each", start); !slices.Equal(got, []time.Duration{3 * time.Second, 6 * time.Second, 9 * time.Second}) {
			t.Fatalf("renewed at %v", got)
		}
		if got := b.sent("evalsha", start.Add(11*time.Second)); len(got) < 19 || len(got) > 21 {
			t.Fatalf("an idle client, which asks about once a second, sent calls at %v", got)
		}
	})
}

func TestTimingLeaseBearsAnOutageOfMostOfItsValidity(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		lease := obtain(t, b.open(), name, redlock.WithAutoRenew())
		b.freeze()
		time.Sleep(validity - 500*time.Millisecond)
		b.thaw()
		time.Sleep(ttl)
		must(t, lease.Context().Err())

		b.freeze()
		until := lease.Until()
		<-lease.Context().Done()
		wantTook(t, "the end", until, -50*time.Millisecond, -time.Nanosecond)
		wantErr(t, context.Cause(lease.Context()), redlock.ErrLost, "no answer within 1s")
		b.thaw()
		time.Sleep(nodeTimeout)
		if n := b.holding(); n > 0 {
			t.Fatalf("late renewals left the key on %d masters", n)
		}
	})
}

func TestTimingMaxHoldBoundsUntilAndTheContext(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		const hold = 25 * time.Second
		c, start := b.open(), time.Now()
		lease := obtain(t, c, name, redlock.WithAutoRenew(), redlock.WithMaxHold(hold))
		time.Sleep(hold - time.Second)
		if got := lease.Until().Sub(start); got != hold {
			t.Fatalf("Until is %v after the grant", got)
		}
		<-lease.Context().Done()
		wantTook(t, "the end", start, hold, hold)
		time.Sleep(ttl)
		if lease.Until().Sub(start) != hold || b.holding() > 0 {
			t.Fatalf("Until is %v, with %d keys", lease.Until().Sub(start), b.holding())
		}
	})
}

func TestTimingCloseReturnsWhateverTheMastersDo(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		healthy, c := b.open(), b.open()
		obtain(t, healthy, name)
		start := time.Now()
		must(t, healthy.Close())
		if wantTook(t, "Close", start, 0, 0); b.holding() > 0 {
			t.Fatal("Close left the key")
		}

		done := obtain(t, c, name, redlock.WithAutoRenew()).Context().Done()
		b.freeze()
		go func() {
			if <-done; !time.Now().Equal(start) {
				t.Errorf("the context ended %v after Close began", time.Since(start))
			}
		}()
		must(t, c.Close())
		wantTook(t, "Close on frozen masters", start, 2*nodeTimeout, 3*nodeTimeout)
	})
}

func TestTimingCloseKeepsABusyLockUntilItRunsOut(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c, rival, start := b.open(), b.open(), time.Now()
		err := c.Do(t.Context(), name, func(ctx context.Context, _ *redlock.Lease) error {
			must(t, c.Close())
			wantErr(t, context.Cause(ctx), redlock.ErrClosed)
			obtain(t, rival, name)
			wantTook(t, "the next grant", start, validity, ttl+10*time.Millisecond)
			return nil
		})
		wantErr(t, err, redlock.ErrLost)
	})
}

func TestTimingFrozenMastersCostAboutOneTimeout(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.open()
		b.freeze()
		start := time.Now()
		wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "no answer within 1s")
		wantErr(t, refused(t, c, name), redlock.ErrNoQuorum, "no answer within 1s")
		wantTook(t, "two tries", start, nodeTimeout, nodeTimeout*13/10)
	})
}

func TestTimingForgottenFlowsCostOneTimeout(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.open()
		b.change(func() { b.delay = 20 * time.Millisecond })
		for i := range 100 { // on a long link the client opens more connections
			go func() { _, _ = c.TryAcquire(t.Context(), string(rune('A'+i))) }()
			time.Sleep(time.Millisecond)
		}
		lease := obtain(t, c, name, redlock.WithTTL(2*time.Second), redlock.WithAutoRenew())
		time.Sleep(100 * time.Millisecond)
		if b.silence(anyPipe); len(b.pipes) < 15 {
			t.Fatalf("only %d connections", len(b.pipes))
		}

		start := time.Now()
		take(t, c, "another")
		wantTook(t, "the grant", start, nodeTimeout, nodeTimeout*11/10)
		time.Sleep(time.Minute)
		must(t, lease.Context().Err())
	})
}

func TestTimingSilentSubscriptionIsReplaced(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		for _, loss := range []struct {
			of    func(*pipe) bool
			takes time.Duration
		}{
			{func(p *pipe) bool { return p.channel != "" }, 20 * time.Second},
			{anyPipe, 3 * nodeTimeout}, // a call that times out condemns it too
		} {
			holder := obtain(t, b.open(), name, long)
			granted := waiting(t, b.open())
			time.Sleep(time.Second)
			b.silence(loss.of)
			time.Sleep(loss.takes)

			start := time.Now()
			must(t, holder.Release(t.Context()))
			lease := granted()
			wantTook(t, "the hand-over", start, 0, 2*time.Millisecond) // no poll comes so soon but by chance
			must(t, lease.Release(t.Context()))
		}
	})
}

func TestTimingNewcomerPassesAWaiterThatSleepsAfterAnOutage(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.open()
		b.silence(anyPipe)
		b.change(func() { b.refuses = true })
		go func() { _, _ = c.Acquire(t.Context(), name, redlock.WithRetryInterval(time.Hour)) }()
		time.Sleep(26 * time.Second) // its pauses double, and none ends between 22 s and 30 s
		b.change(func() { b.refuses = false })
		time.Sleep(nodeTimeout)

		start := time.Now()
		obtain(t, c, name)
		wantTook(t, "the grant", start, 0, 0)
	})
}

func TestTimingRenewalsThatFallDueTogetherShareTheirCalls(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c, start := b.open(), time.Now()
		var leases []*redlock.Lease
		for _, name := range "abcdefghijklmnopqrst" {
			leases = append(leases, take(t, c, string(name), redlock.WithTTL(9*time.Second), redlock.WithAutoRenew()))
			time.Sleep(14 * time.Millisecond)
		}
		time.Sleep(3 * time.Second)
		if times := b.sent("extend_each", start); len(times) == 0 || times[0] != 3*time.Second || times[len(times)-1] != times[0] {
			t.Errorf("renewed at %v", times)
		}
		for _, lease := range leases {
			if until := lease.Until().Sub(start); until < 11*time.Second {
				t.Errorf("%s is valid until %v", lease.Names(), until)
			}
		}
	})
}
