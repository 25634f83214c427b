package sim

import (
	"strconv"
	"strings"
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

// Such a key would turn the next holder's into nobody's at a restart.
func TestHandOverLeavesNoKeyOfTheGivers(t *testing.T) {
	for name, heirs := range map[string][]uint64{ // the masters whose requests are lost, for each heir
		"an heir that misses a master":         {0b001},
		"a rival heir that wins only that one": {0b001, 0b000},
	} {
		t.Run(name, func(t *testing.T) {
			w := newStage(t)
			c := w.startClient(w.list)
			adopt := func(c *client, handle wire.Handle, missed uint64) {
				w.raise(&barrier{clients: 1 << c.index, servers: missed, ways: outbound}, 5*time.Millisecond)
				c.core.Adopt(&protocol.Request{Names: handle.Names, TTL: time.Second, Holder: &holder{}}, handle, nil)
			}
			use(t, c, 0, 0, protocol.Request{}, func() {})
			var handle wire.Handle
			use(t, c, 50*time.Millisecond, 20*time.Millisecond, protocol.Request{}, func() {
				c.after(10*time.Millisecond, func() { handle, _ = c.core.Leases()[0].Detach() })
			})
			for i, missed := range heirs {
				heir := w.startClient(w.list)
				heir.after(10*time.Millisecond, func() { heir.core.Start(false, nil) })
				heir.after(time.Duration(100+10*i)*time.Millisecond, func() { adopt(heir, handle, missed) })
				if len(heirs) > 1 && i == 0 {
					w.after(108*time.Millisecond, heir.kill) // before it can clear up
				}
			}
			w.after(300*time.Millisecond, func() {
				if left := w.servers[0].at().Content("a").Text; strings.HasPrefix(left, handle.Value.Attempt) {
					t.Errorf("the giver's key is still there: %s", left)
				}
			})
		})
	}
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
