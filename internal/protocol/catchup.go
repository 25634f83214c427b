package protocol

import (
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

const (
	// claimLife is how long other clients stand back after a claim.
	claimLife = 400 * time.Millisecond

	// The pauses after a catch-up that failed. One that stands back keeps to the first.
	firstCatchUpRetry = 25 * time.Millisecond
	lastCatchUpRetry  = time.Second

	// maxStandBack is how long a rejoin pass waits for other clients' catch-ups.
	// Where none can succeed, many clients pass the claim on for a whole sit-out.
	maxStandBack = time.Second

	// lateGrace is the least time for which slow voters are awaited, once enough have answered.
	lateGrace = 25 * time.Millisecond

	looksAgain = 3
	// lookPause lets the release of a failed attempt arrive, before nobody's key is left for it.
	lookPause = 5 * time.Millisecond
)

var errAnotherAdmit = errors.New("restarted during the scan, or denies some keys")

// A catchUp copies the live leases and the token floor to a master that sits
// out, called X, and admits it. Any number of clients may run one at once, and
// any may stop at any step.
type catchUp struct {
	op
	x     int
	since string
	began time.Time

	renewal timer      // of the claim
	scans   []*scan    // by master; X's own is for its old keys
	fences  replies    // each master's answer to its Fence
	scanned Set        // the voters whose scan counts
	names   []*holding // what is left to put
}

// recovery is what a client knows of its catch-ups of one master.
type recovery struct {
	running   *catchUp
	retry     timer
	pause     time.Duration
	since     string    // that the pause is for
	heard     time.Time // of that since
	stoodBack bool
}

// considerCatchUps starts one for each master that sits out, if enough voters may count.
func (c *Client) considerCatchUps() {
	voters := 0
	for _, h := range c.group.latest {
		if h.state.Voting() && h.state.Format == 2 {
			voters++
		}
	}
	for x, h := range c.group.latest {
		r := &c.group.recoveries[x]
		switch {
		case r.running != nil:
		case voters < c.blocking || !h.state.Admissible():
			c.timers.stop(&r.retry)
			r.stoodBack = false
		case r.retry.place == 0 || r.since != h.state.Since:
			if c.timers.stop(&r.retry); r.since != h.state.Since {
				r.since, r.heard, r.pause = h.state.Since, c.now.Time, firstCatchUpRetry
			}
			// 1. X's since has been read.
			r.running, r.stoodBack = &catchUp{op: op{c: c}, x: x, since: r.since, began: c.now.Time}, false
			r.running.claim()
		}
	}
	c.rejoin.resume()
}

// claim asks other clients to stand back, since their Fences would only spoil more rounds.
func (u *catchUp) claim() {
	u.askX(wire.Claim(u.since, u.c.ID, claimLife), func() {
		u.keepClaim()
		u.fenceAndScan()
	})
}

func (u *catchUp) keepClaim() {
	u.c.after(&u.renewal, claimLife/4, func() {
		u.c.send(only(u.x), wire.Claim(u.since, u.c.ID, claimLife))
		u.keepClaim()
	})
}

// 2. Fence each of the others, and 3. scan it once its Fence has answered.
func (u *catchUp) fenceAndScan() {
	c := u.c
	u.scans, u.fences = make([]*scan, len(c.Addrs)), make(replies, len(c.Addrs))
	for i := range c.Addrs {
		s := &scan{op: op{c: c}, master: i, then: u.gather}
		if u.scans[i] = s; i == u.x {
			s.read(wire.FirstPage)
			continue
		}
		s.round = c.newRound(replies.complete, func(rs replies) {
			if u.fences[i] = rs[i]; rs[i].Status != wire.Numbers {
				s.end(errNotAsked)
				return
			}
			s.sound = func(page wire.Reply) error { return sameVoter(page, rs[i]) }
			s.read(wire.FirstPage)
		}).ask(only(i), wire.Fence(u.since))
	}
}

// sameVoter checks that a page is whole, and came from the voter that was fenced, with the same last Admit.
func sameVoter(page, fence wire.Reply) error {
	if page.Status != wire.Page || !page.State.Voting() || page.State.Admit() != fence.State.Admit() || slices.ContainsFunc(page.Detail.Entries, wire.Entry.Denied) {
		return errAnotherAdmit
	}
	return nil
}

// gather goes on with at least N−Q+1 scanned voters, and uses all that are prompt.
func (u *catchUp) gather() {
	c, open := u.c, 0
	u.scanned = 0
	var servers []string
	for i, s := range u.scans {
		switch {
		case i == u.x:
		case !s.over:
			open++
		case s.err == nil && !slices.Contains(servers, u.fences[i].State.ID): // one server never counts twice
			u.scanned, servers = u.scanned|only(i), append(servers, u.fences[i].State.ID)
		}
	}
	switch own := u.scans[u.x]; {
	case len(servers)+open < c.blocking || own.err != nil:
		u.end(false)
	case len(servers) < c.blocking || !own.over:
	case open == 0:
		u.decide()
	case u.timer.place == 0:
		u.after(max(lateGrace, c.now.Time.Sub(u.began)), u.decide)
	}
}

// 4. Decide for each name: see verdict.go.
func (u *catchUp) decide() {
	u.stopScans()
	u.names = holdings(u.scans, u.scanned, u.x, u.c.Prefix)
	u.scans = nil
	u.putNext()
}

// 5. Put the verdicts on X, a page at a time.
func (u *catchUp) putNext() {
	if len(u.names) == 0 {
		u.admit()
		return
	}
	n := 0
	for work := 0; n < len(u.names) && work < wire.PageSize; n++ {
		work += max(1, len(u.names[n].keys))
	}
	page := u.names[:n]
	u.names = u.names[n:]
	u.put(page, looksAgain)
}

// put overwrites some names, and then looks again at those that got a key.
func (u *catchUp) put(names []*holding, looks int) {
	verdicts := make([]wire.Verdict, len(names))
	for i, h := range names {
		verdicts[i] = u.c.verdict(h, len(u.c.Addrs)-u.scanned.Len())
	}
	watched := slices.DeleteFunc(slices.Clone(names), func(h *holding) bool { return h.copied == noKey })
	u.askX(wire.Put(u.since, verdicts), func() {
		switch {
		case len(watched) == 0 || looks == 0:
			u.putNext()
		case looks == looksAgain:
			u.lookAgain(watched, looks)
		default:
			u.after(lookPause<<(looksAgain-1-looks), func() { u.lookAgain(watched, looks) })
		}
	})
}

// lookAgain strikes out the keys that were released while they were copied,
// since a copy would block the name for a TTL. Safety does not need it.
func (u *catchUp) lookAgain(watched []*holding, looks int) {
	keys := make([]string, len(watched))
	for i, h := range watched {
		keys[i] = h.key
	}
	u.round = u.c.newRound(replies.complete, func(rs replies) {
		for i, r := range rs {
			if u.scanned.Has(i) && sameVoter(r, u.fences[i]) == nil {
				strike(watched, i, r.Detail.Entries)
			}
		}
		// A release that comes from now on finds its copy, unless that is put again or is nobody's.
		again := slices.DeleteFunc(watched, func(h *holding) bool { return !h.struck && h.copied != nobodysKey })
		if len(again) == 0 {
			u.putNext()
		} else {
			u.put(again, looks-1)
		}
	}).ask(u.scanned, wire.Reread(keys))
}

// 6. Admit X, now that it has accepted every Put. The floor is the highest
// number that step 2 heard.
func (u *catchUp) admit() {
	s := summarize(u.fences)
	u.askX(wire.Admit(u.since, s.highest, s.longest, 2), func() { u.end(true) })
}

// askX goes on if X does what it is asked, which it does only while it sits out with that since.
func (u *catchUp) askX(request *wire.Request, then func()) {
	u.round = u.c.newRound(replies.complete, func(rs replies) {
		if answer := rs[u.x].Status; answer == wire.OK {
			then()
		} else {
			r := &u.c.group.recoveries[u.x]
			r.stoodBack = answer == wire.Refused && request.Kind == wire.KindClaim && u.c.now.Time.Sub(r.heard) < maxStandBack
			u.end(false)
		}
	}).ask(only(u.x), request)
}

func (u *catchUp) stopScans() {
	u.c.timers.stop(&u.timer)
	for _, s := range u.scans {
		s.finish(errNotAsked)
	}
}

func (u *catchUp) end(admitted bool) {
	c := u.c
	r := &c.group.recoveries[u.x]
	u.stopScans()
	c.timers.stop(&u.renewal)
	u.finish(nil)
	if r.running = nil; !admitted {
		c.after(&r.retry, c.jitter(r.pause), c.considerCatchUps)
		if !r.stoodBack {
			r.pause = min(2*r.pause, lastCatchUpRetry)
		}
	}
	c.considerCatchUps()
}

// recentlyFreed remembers the attempts that a client has lately released. A
// catch-up can copy a key just as it is released, and the client that meets
// such a key of its own can release it again.
type recentlyFreed struct {
	ids  [128]string
	next int
}

func (f *recentlyFreed) add(a *wire.Attempt) {
	f.ids[f.next], f.next = a.ID(), (f.next+1)%len(f.ids)
}

// addAfter adds the attempt that a request frees, unless its keys are to stay.
func (f *recentlyFreed) addAfter(r *wire.Request) {
	if r.Kind != wire.KindLinger {
		f.add(r.Attempt)
	}
}

func (c *Client) freeAgain(master int, refused wire.Answer) {
	d := refused.Reply.Detail
	if v, ok := wire.ParseValue(d.Value); ok && slices.Contains(c.freed.ids[:], v.Attempt) {
		c.send(only(master), wire.Found(refused.Request.Keys.Only(d.Name), v.Attempt).Release(0, ""))
	}
}
