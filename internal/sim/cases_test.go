package sim

import (
	"testing"
	"time"

	"github.com/redfence/redfence/internal/protocol"
)

// Each test here is a history that a campaign found, cut down to its core.

// newStage returns three calm masters, on which only the test does anything.
func newStage(t *testing.T) *world {
	w := newWorld(newVM(t), plan{
		climate: stormy, masters: 3, maxTTL: time.Second, driftFactor: 0.01,
		latency: time.Millisecond, timeout: 20 * time.Millisecond, length: 5 * time.Second,
	}, newDice(1, 0))
	t.Cleanup(func() {
		w.run()
		if w.judge(); len(w.watch.violations) > 0 {
			t.Error(w.report())
		}
	})
	return w
}

func TestWaiterThatPassedASleeperDoesNotQueueBehindIt(t *testing.T) {
	w := newStage(t)
	c := w.startClient(w.list)
	wait := func(c *client, at, retryInterval time.Duration) {
		k := c.newCaller()
		c.after(at, func() {
			r := protocol.Request{Names: []string{"a"}, TTL: time.Second, Wait: true, RetryInterval: retryInterval}
			k.acquire(r, 0, func(h *holder) { h.after(300*time.Millisecond, func() { h.release(k.retire) }) }, func(err error) { t.Error(err) })
		})
	}
	setDown := func(down bool) {
		for _, s := range w.servers {
			s.down = down
		}
	}
	setDown(true)
	wait(c, 0, time.Minute)
	w.after(3*time.Second, func() { setDown(false) })
	wait(w.startClient(w.list), 3*time.Second, time.Millisecond) // so that the next one is refused once
	wait(c, 3*time.Second+200*time.Millisecond, time.Millisecond)
}
