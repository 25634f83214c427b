package protocol

import (
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// Waiters far back in a queue, and watchers, doze: they ask rarely, and the
// masters rouse them when the name is freed or taken. Like the queue, it is advice.

const (
	// A semaphore's waiter dozes after this long. By then the dead waiters before
	// it have gone, who may have kept it from a free permit.
	semaphoreAlert = time.Second
	// doubtGrace is how long a master that does not answer can hold up a doze.
	doubtGrace = 50 * time.Millisecond
	// longestNap is that of lua/doze.lua.
	longestNap = 10 * time.Second
)

// dozers are a client's, by the key that they doze on.
type dozers struct {
	byKey      map[string]*list.List // of func()
	subscribed Set
}

// A dozer is the part of an operation that can be roused. Its zero value is awake.
type dozer struct {
	key   string
	place *list.Element
}

// mayDoze reports whether the masters can rouse this client.
func (c *Client) mayDoze() bool {
	return c.group.format == 2 && c.group.ready && c.isSubscribed()
}

func (c *Client) isSubscribed() bool { return c.dozers.subscribed.Len() >= c.majority }

// doze sends a Doze or a Watch. If a majority agrees, it goes on with the longest
// nap and the holder's time left, and otherwise with zeros. From now on until
// [Client.wakeDozer], roused may be called in place of either.
func (o *op) doze(d *dozer, name string, request *wire.Request, then func(nap, left time.Duration), roused func()) {
	c := o.c
	if d.place == nil {
		if d.key = c.Prefix + name; c.dozers.byKey[d.key] == nil {
			c.dozers.byKey[d.key] = list.New()
		}
		d.place = c.dozers.byKey[d.key].PushBack(func() {
			c.wakeDozer(d)
			o.round.stop()
			roused()
		})
	}
	refused := func() {
		c.wakeDozer(d)
		c.timers.stop(&o.timer)
		o.round.stop()
		then(0, 0)
	}
	decided := func(rs replies) bool {
		if rs.count(wire.Numbers, wire.Refused) >= c.majority {
			o.after(doubtGrace, refused)
		}
		return rs.count(wire.Numbers) >= c.majority || rs.count(wire.Numbers, wire.Pending) < c.majority
	}
	o.ask(request, decided, func(rs replies) {
		if rs.count(wire.Numbers) < c.majority {
			refused()
			return
		}
		nap, left := longestNap.Milliseconds(), longestNap.Milliseconds()
		for _, r := range rs {
			if r.Status == wire.Numbers {
				nap, left = min(nap, r.Detail.Numbers[0]), min(left, r.Detail.Numbers[1])
			}
		}
		then(max(time.Duration(nap)*time.Millisecond, QueuePoll), time.Duration(left+1)*time.Millisecond)
	})
}

func (c *Client) wakeDozer(d *dozer) {
	if d.place == nil {
		return
	}
	all := c.dozers.byKey[d.key]
	if all.Remove(d.place); all.Len() == 0 {
		delete(c.dozers.byKey, d.key)
	}
	d.place = nil
}

// rouse takes a master's word that a name was freed or taken.
func (c *Client) rouse(key string) {
	for all := c.dozers.byKey[key]; all != nil && all.Len() > 0; {
		all.Front().Value.(func())()
	}
}

func (c *Client) rouseAll() {
	for _, key := range slices.Sorted(maps.Keys(c.dozers.byKey)) {
		c.rouse(key)
	}
}

// beAlert follows a change of holder.
func (a *Acquire) beAlert() {
	if a.alertUntil, a.alertFor = a.c.now.Time, 0; a.Permits > 0 {
		a.alertUntil = a.alertUntil.Add(semaphoreAlert)
	}
}

// nap is the doze of a waiter that has met the same holder twice, since a name
// that changes hands often would only keep rousing it.
// The first few in a queue are refused, and go on polling.
func (a *Acquire) nap() {
	c, name := a.c, a.Names[0]
	if a.Permits > 0 {
		name = wire.Permits(name)
	}
	keys := a.queueKeys()
	a.doze(&a.dozer, name, keys.Doze(a.ticket), func(nap, left time.Duration) {
		if nap == 0 {
			a.alertFor = min(max(2*a.alertFor, QueuePoll), longestNap)
			a.alertUntil = c.now.Time.Add(a.alertFor)
			a.try()
			return
		}
		a.sleep(min(c.jitter(nap), left), func() { // an expiry sends no word
			if a.wokenBy != 0 {
				a.try()
			} else {
				a.nap()
			}
		})
	}, func() {
		a.beAlert()
		a.sleep(a.poll(), a.try) // the first in the queue is woken as well
	})
}
