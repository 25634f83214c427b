package redlock_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// briskClient returns a client that has taken one lock right after another, and holds none.
func (b *bubble) briskClient() *redlock.Client {
	c := b.open()
	for range 3 {
		must(b.t, take(b.t, c, "warm-up").Release(b.t.Context()))
	}
	return c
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
		must(t, lease.Extend(t.Context(), lease.TTL()))
		want("after another request", 3)
		must(t, lease.Release(t.Context()))
		want("after a short hold", 1)
		must(t, c.Close())
		want("after Close", 0)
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
		b.change(func() {
			for i := range b.masters {
				if got := b.masters[i].Field(wire.StateKey(""), strconv.Itoa(wire.Counter(name))); got != last.Token().String() {
					t.Errorf("master %d has counted to %s, and the token is %v", i, got, last.Token())
				}
			}
		})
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
