package sim

import (
	"strconv"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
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

// use has a new caller of c take a lease at a given time, and hold it for a while.
func use(t *testing.T, c *client, at, hold time.Duration, r protocol.Request, granted func()) {
	k := c.newCaller()
	r.Names, r.TTL = []string{"a"}, time.Second
	c.after(at, func() {
		k.acquire(r, 0, func(h *holder) {
			granted()
			h.after(hold, func() { h.release(k.retire) })
		}, func(err error) {
			t.Error(err)
			k.retire()
		})
	})
}

func TestReadersOfOneClientKeepTheirTurns(t *testing.T) {
	w := newStage(t)
	readers, turns := w.startClient(w.list), ""
	for i, who := range "WrWrWr" {
		c, r := readers, protocol.Request{Wait: true, RetryInterval: protocol.QueuePoll, Shared: who == 'r'}
		if !r.Shared {
			c = w.startClient(w.list)
		}
		use(t, c, time.Duration(i)*50*time.Millisecond, 400*time.Millisecond, r, func() { turns += strconv.Itoa(i) })
	}
	w.after(4*time.Second, func() {
		if turns != "012345" {
			t.Errorf("they were served in the order %s", turns)
		}
	})
}

func TestTryOutlivesAMasterThatDiesBeforeItsConfirm(t *testing.T) {
	w := newStage(t)
	c := w.startClient(w.list)
	holdReplies := func(master int, d time.Duration) {
		w.raise(&barrier{clients: 1, servers: 1 << master, ways: inbound, keeps: true}, d)
	}
	use(t, c, 0, 0, protocol.Request{}, func() {})
	use(t, c, 50*time.Millisecond, 0, protocol.Request{}, func() {})
	w.after(99*time.Millisecond, func() {
		for i, s := range w.servers {
			s.Damage(wire.StateKey(""), strconv.Itoa(wire.Counter("a")), strconv.FormatInt(epoch.UnixMicro()+1e5+int64(i), 10))
		}
		// The highest vote comes last, and so its master refuses the Confirm. The other that lives is slow.
		holdReplies(2, 5*time.Millisecond)
		w.tap = func(f *flight, _ *master.Master, _ wire.Call) {
			f.server.down = f.server.index == 0
			if f.server.index == 1 && f.Requests[0].Kind == wire.KindConfirm {
				holdReplies(1, 12*time.Millisecond)
			}
		}
	})
	use(t, c, 100*time.Millisecond, 0, protocol.Request{}, func() { w.tap, w.servers[0].down = nil, false })
}

func TestWaiterThatPassedASleeperDoesNotQueueBehindIt(t *testing.T) {
	w := newStage(t)
	c := w.startClient(w.list)
	wait := func(c *client, at, retryInterval time.Duration) {
		use(t, c, at, 300*time.Millisecond, protocol.Request{Wait: true, RetryInterval: retryInterval}, func() {})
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
