package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// A watch is what only a simulator can see of a run.
type watch struct {
	reached    map[branch]int
	violations []violation
	wanted     []protocol.Request // one for each name
	isWanted   map[string]bool
	errors     map[int]error // of refusals, by their place in the history

	rivals      []history.Acquire // see tryRival
	freed       map[attemptAt]bool
	firstGrant  time.Duration
	lastAdmit   time.Duration
	lastHolder  *holder
	lingering   map[string]bool // names that may stay taken after their leases
	highestVote int64
	clockBehind time.Duration // when a rejoin first read a clock that was not past every token, or 0
}

type attemptAt struct {
	*wire.Attempt
	*server
}

// A violation is a broken promise. It has the name that went wrong, if there is one.
type violation struct {
	name, what string
	at         time.Duration
	records    []fmt.Stringer
}

func newWatch() watch {
	return watch{reached: map[branch]int{}, isWanted: map[string]bool{}, errors: map[int]error{}, lingering: map[string]bool{}, freed: map[attemptAt]bool{}}
}

func (w *world) violate(name, format string, args ...any) {
	w.watch.violations = append(w.watch.violations, violation{name: name, what: fmt.Sprintf(format, args...), at: w.now})
}

func (w *world) want(r protocol.Request) {
	for _, name := range r.Names {
		if !w.watch.isWanted[name] {
			w.watch.isWanted[name] = true
			w.watch.wanted = append(w.watch.wanted, protocol.Request{Names: []string{name}, Permits: r.Permits})
		}
	}
}

// observe looks at a call that a master has just run.
func (w *world) observe(f *flight, call wire.Call) {
	w.traceCall(f, call)
	if call.Err != nil && !f.server.demoted && !wire.Is[*wire.MismatchError](call.Err) && !errors.Is(call.Err, wire.ErrRegrouping) {
		w.violate("", "master %d failed a call: %v", f.server.index, call.Err)
	}
	for _, a := range call.Answers {
		r, status := a.Request, a.Reply.Status
		w.spring(f.link, r.Kind)
		w.keepEcho(f, r.Kind)
		w.watch.highestVote = max(w.watch.highestVote, a.Reply.Vote)
		if w.climate == calm {
			w.checkOrder(f.server, r)
		}
		if status == wire.Voted {
			w.observeVote(f)
		}
		if status == wire.Voted || status == wire.OK && r.Kind == wire.KindRelease {
			continue
		}
		if b, ok := answerBranches[answer{r.Kind, status}]; ok {
			w.reach(b)
		}
		switch {
		case status == wire.Failed && w.watch.reached[damaged] == 0:
			w.violate("", "master %d failed a request to %s: %v", f.server.index, r.Kind, a.Reply.Err)
		case r.Kind == wire.KindSurvey || r.Kind == wire.KindRegroup:
			f.server.forgot = f.server.forgot && r.Kind != wire.KindRegroup // which admits too
			if f.server.Now <= w.watch.highestVote && w.watch.clockBehind == 0 {
				w.watch.clockBehind = w.now
			}
		case r.Kind == wire.KindAdmit && status == wire.OK:
			w.observeAdmit(f)
		case r.Kind == wire.KindPut && slices.Contains(f.call, any(wire.Nobody(w.prefix).String())):
			w.reach(nobodysKey)
		}
	}
}

func (w *world) observeVote(f *flight) {
	if f.server.forgot {
		f.server.forgot = false // one report is enough
		w.violate("", "master %d has lost state, and votes with no Admit", f.server.index)
	}
	if f.repeated && !w.crowd {
		w.eachHolder(w.tryRival)
	}
}

func (w *world) observeAdmit(f *flight) {
	const longestAt = 4 // after the name, the count, the since and the floor
	if i := slices.Index(f.call, any(string(wire.KindAdmit))); f.call[i+longestAt] == any(int64(0)) {
		w.reach(coldStart)
		if w.storm.lostState { // no other client's start can excuse an overlap
			w.history.Starts = append(w.history.Starts, history.Start{Client: f.client.index, At: f.client.started})
		}
	}
	w.watch.lastAdmit, f.server.forgot = w.now, false
	w.eachHolder(w.tryRival)
	if h := w.watch.lastHolder; h != nil && !w.crowd {
		w.tryRivalToken(h)
	}
}

func (w *world) mayLinger(h *holder) {
	for _, name := range h.lease.Names {
		w.watch.lingering[name] = true
	}
}

func (w *world) observeGrant(h *holder) {
	if w.grants == 0 {
		w.watch.firstGrant = w.now
	}
	if w.grants++; h.lease.Rounds > 1 {
		w.reach(confirmed)
	}
	if !w.crowd {
		w.reach(mixedGrant)
	}
	if h.Shared {
		w.reach(sharedGrant)
	}
	if w.watch.lastHolder = h; !w.crowd && w.now < w.watch.lastAdmit+min(w.timeout, 50*w.latency) {
		w.tryRivalToken(h)
	}
	w.spring(pick(w.dice, h.links...), aGrant)
	w.mayEcho()
	w.tryRival(h)
}

// observeResume notes which leases ran out during a pause.
func (w *world) observeResume(h *holder) {
	if h.ranOut = h.ranOut || !h.isValid(); !h.ranOut {
		w.tryRival(h)
	}
}

func (w *world) observeEnd(h *holder, cause error) {
	if until := h.validUntil(); h.ranOut && until > h.alert {
		w.violate(h.Names[0], "a lease of client %d ran out, and became valid again", h.index)
	} else if w.now > until+time.Microsecond && h.alert < until {
		w.violate(h.Names[0], "client %d was told %v late that its lease had ended", h.index, w.now-until)
	}
	if h.AutoRenew && h.MaxHold == 0 && !h.closed && !errors.Is(cause, protocol.ErrReleased) {
		w.reach(lostLease)
		w.expectSuccess(h.Names[0], "renewal", cause, false)
	}
}

func (w *world) observeRefusal(h *holder, err error, gaveUp bool) {
	w.watch.errors[h.record] = err // its text is made only for a report
	began := w.history.Acquires[h.record].Call
	// An heir's tries swap the giver's key in and out, and a catch-up meanwhile may copy neither.
	if h.adopts != "" && w.climate == rolling && (w.watch.lastAdmit > began || slices.ContainsFunc(w.list, w.sitsOut)) {
		return
	}
	started := !w.strict || w.grants > 0 && began > w.watch.firstGrant+10*w.latency
	if started && !h.excused && !errors.Is(err, protocol.ErrHeld) {
		w.expectSuccess(h.Names[0], "an acquire", err, gaveUp)
	}
}

// expectSuccess is for calls that only a fault can make fail.
func (w *world) expectSuccess(name, what string, err error, gaveUp bool) {
	if err != nil && !gaveUp && (w.climate == calm || w.climate == rolling) {
		w.violate(name, "%s failed for no reason: %v", what, err)
	}
}

// checkOrder wants no request of an attempt to run after its release, which would leave its keys behind.
func (w *world) checkOrder(s *server, r *wire.Request) {
	switch at := (attemptAt{r.Attempt, s}); {
	case r.Frees():
		w.watch.freed[at] = true
	case (r.Votes() || r.Kind == wire.KindExtend) && w.watch.freed[at]:
		w.violate("", "master %d ran an attempt's %s after its release", s.index, r.Kind)
	}
}

// checkTidy wants no lock left after a calm run, and no key but the state to last for ever after any.
func (w *world) checkTidy() {
	for _, s := range w.servers {
		for _, key := range s.at().Keys() {
			name := strings.TrimPrefix(key, w.prefix)
			if name == wire.Reserved+"long" && s.listsLongTTL() {
				continue // part of the state, until a client's beat finds its leases over
			}
			isLock := !strings.HasPrefix(name, wire.Reserved)
			if c := s.Content(key); c.Left < 0 && key != wire.StateKey(w.prefix) || isLock && w.climate == calm && !w.watch.lingering[name] {
				w.violate(name, "master %d is left with %q: %+v", s.index, key, c)
			}
		}
	}
}
