package redlock_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// briskClient returns a client that has taken one lock right after another, and holds none.
func (b *bubble) briskClient() *redlock.Client {
	c := b.open()
	b.lockBriefly(c, 3, 0)
	return c
}

func (b *bubble) lockBriefly(c *redlock.Client, times int, hold time.Duration) {
	for range times {
		lease := take(b.t, c, "brief")
		time.Sleep(hold)
		must(b.t, lease.Release(b.t.Context()))
	}
}

// countedTo returns on how many masters the counter of a lease's name stands at its token.
func (b *bubble) countedTo(lease *redlock.Lease) (n int) {
	b.change(func() {
		for i := range b.masters {
			if b.masters[i].Field(wire.StateKey(""), strconv.Itoa(wire.Counter(lease.Names()[0]))) == lease.Token().String() {
				n++
			}
		}
	})
	return n
}

func TestTimingBriskRequestsReachTheMinoritySoonAfter(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.briskClient()
		lease := take(t, c, name)
		want := func(when string, masters int) {
			t.Helper()
			if n := b.holding(); n != masters {
				t.Fatalf("%s, %d masters have the key; want %d", when, n, masters)
			}
		}
		want("at the grant", 2)
		time.Sleep(2 * time.Millisecond)
		want("a moment later", 3)
		must(t, lease.Release(t.Context()))
		want("after a longer hold", 0)

		lease = take(t, c, name)
		want("at the grant after that", 3)
		must(t, lease.Release(t.Context()))
		b.lockBriefly(c, 2, 0)
		lease = take(t, c, name)
		must(t, lease.Extend(t.Context(), lease.TTL()))
		want("after another request", 3)
		must(t, lease.Release(t.Context()))
		want("after a short hold", 1)
		must(t, c.Close())
		want("after Close", 0)
	})
}

func TestTimingBriskClientKeepsOnlyWholeLocksBackForLonger(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.briskClient()
		last := take(t, c, name)
		must(t, last.Release(t.Context()))
		b.lockBriefly(c, 3, time.Millisecond)
		if n := b.countedTo(last); n != 2 {
			t.Errorf("three locks later, %d masters have counted the token", n)
		}
		b.lockBriefly(c, 16, time.Millisecond)
		if n := b.countedTo(last); n != 3 {
			t.Errorf("many locks later, %d masters have counted the token", n)
		}

		first := take(t, c, "first")
		b.lockBriefly(c, 2, 0)
		held := take(t, c, "held")
		must(t, first.Release(t.Context()))
		b.lockBriefly(c, 3, time.Millisecond)
		if n := b.countedTo(held); n != 3 {
			t.Errorf("%d masters have voted for a lease that is still held", n)
		}
	})
}

func TestTimingBriskDetachLeavesNoKeyBehindTheHeir(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		heir := b.open()
		handle, err := take(t, b.briskClient(), name).Detach()
		must(t, err)
		synctest.Wait()
		lease, err := heir.Adopt(t.Context(), handle)
		must(t, err)
		must(t, lease.Release(t.Context()))
		if time.Sleep(2 * time.Millisecond); b.holding() != 0 {
			t.Error("a master still has a key")
		}
	})
}

func TestTimingBriskClientKeepsTheCountersInStep(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.briskClient()
		var last *redlock.Lease
		for range 200 {
			last = take(t, c, name)
			must(t, last.Release(t.Context()))
		}
		time.Sleep(2 * time.Millisecond)
		if n := b.countedTo(last); n != 3 {
			t.Errorf("%d masters have counted to the last token", n)
		}
	})
}

func TestTimingBriskCallsDoNotWaitForASilentMaster(t *testing.T) {
	for silent := range 3 {
		t.Run(strconv.Itoa(silent), func(t *testing.T) {
			inBubble(t, func(t *testing.T, b *bubble) {
				c := b.briskClient()
				b.silence(func(p *pipe) bool { return p.master == silent })
				start := time.Now()
				for range 100 {
					must(t, take(t, c, name).Release(t.Context()))
				}
				wantTook(t, "a hundred locks", start, 0, 2*time.Millisecond)
			})
		})
	}
}

func TestTimingALoneLockGoesToEveryMasterAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.briskClient()
		time.Sleep(10 * time.Millisecond)
		lease := take(t, c, name)
		if n := b.holding(); n != 3 {
			t.Errorf("%d masters have the key", n)
		}
		if must(t, lease.Release(t.Context())); b.holding() != 0 {
			t.Error("a master still has the key")
		}
	})
}

func TestTimingOnALongLinkNothingIsKeptBack(t *testing.T) {
	inBubble(t, func(t *testing.T, b *bubble) {
		c := b.open()
		b.change(func() { b.delay = 30 * time.Millisecond })
		b.lockBriefly(c, 5, 0)
		if take(t, c, name); b.holding() != 3 {
			t.Error("a master has not been asked")
		}
	})
}
