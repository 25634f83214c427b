package protocol

import (
	"time"

	"github.com/redfence/redfence/internal/wire"
)

const (
	// A watcher that has been roused lets the next holder settle first. While the
	// name keeps changing, or it cannot doze, its pauses grow to watchPoll.
	firstWatchPause = 25 * time.Millisecond
	watchPoll       = 100 * time.Millisecond

	// watchNap bounds how late a watcher hears of what sends no word, such as frozen masters.
	watchNap = 3 * time.Second
)

// A Watch is what a watcher of one name remembers between its looks.
type Watch struct {
	pause  time.Duration // zero before the first look
	holder string        // the attempt that it saw, or empty for none
	calm   bool          // that view lasts until the name is freed, taken or expires
}

// A watching is one wait of a watcher, and its next look.
type watching struct {
	*Inspect
	*Watch
	name  string
	began time.Time
}

// Watch is a [Client.Inspect] of a lock that first waits until the watcher's last view may be out of date.
func (c *Client) Watch(name string, last *Watch, caller Caller) *Inspect {
	w := &watching{&Inspect{op: op{c: c, caller: caller}}, last, name, c.now.Time}
	switch {
	case w.pause == 0:
		w.pause = firstWatchPause
		c.listen()
		w.lookAgain()
	case w.calm && c.mayDoze():
		w.nap()
	default:
		w.lookSoon()
	}
	return w.Inspect
}

func (w *watching) nap() {
	keys := wire.NewKeys(w.c.Prefix, w.name)
	w.doze(&w.dozer, w.name, keys.Watch(w.c.ID, w.holder), func(nap, left time.Duration) {
		if nap == 0 {
			w.lookSoon()
		} else {
			w.after(min(w.c.jitter(watchNap), left), w.nap) // an expiry sends no word
		}
	}, w.lookSoon)
}

func (w *watching) lookSoon() {
	if w.c.now.Time.Sub(w.began) > 2*watchPoll {
		w.pause = firstWatchPause
	}
	w.after(w.c.jitter(w.pause), w.lookAgain)
	w.pause = min(2*w.pause, watchPoll)
}

func (w *watching) lookAgain() {
	before := w.holder
	w.holder, w.calm = "", false
	w.look(w.name, LockOnly, func() {
		settled := len(w.Holders) == 0
		if !settled {
			h := w.Holders[0]
			w.holder, settled = h.attempt, h.Settled && !h.Shared
		}
		w.calm = settled && (w.pause < watchPoll || w.holder == before)
	})
}

// Cancel implements [Operation].
func (in *Inspect) Cancel() {
	in.c.wakeDozer(&in.dozer)
	in.op.Cancel()
}
