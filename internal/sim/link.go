package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/transport/outbox"
	"github.com/redfence/redfence/internal/wire"
)

const maxFlights = 8

var (
	errTimeout = errors.New("no answer in time")
	errRefused = errors.New("connection refused")
)

// A link carries one client's calls to one master, in place of package transport.
type link struct {
	client *client
	server *server
	index  int // in the client's list
	head   wire.Head
	outbox *outbox.Outbox

	flying          int
	lastSent        time.Duration
	pacing, probing bool
}

// A flight is one call.
type flight struct {
	wire.Batch
	*link
	call      []any
	sent      time.Duration
	timingOut bool
	repeated  bool
	probe     bool
}

// pump sends what waits, if it is time for another call.
func (l *link) pump() {
	c := l.client
	if !l.outbox.Waiting() || l.flying >= maxFlights {
		return
	}
	if wait := l.lastSent + c.w.gap - c.w.now; l.flying == 0 || wait <= 0 {
		l.send(false)
	} else if !l.pacing {
		l.pacing = true
		c.after(wait, func() { l.pacing = false })
	}
}

func (l *link) send(probe bool) {
	c, w := l.client, l.client.w
	f := w.newFlight(l)
	if skipped := l.outbox.Fill(c.now().Time, &f.Batch); skipped != nil {
		c.core.Answer(l.index, skipped)
	}
	if len(f.Requests) == 0 && !probe {
		w.network.spare = append(w.network.spare, f)
		return
	}
	l.flying++
	l.lastSent, f.sent, f.call, f.probe = w.now, w.now, f.Encode(l.head), probe
	delay, arrives := w.travel(l, outbound)
	if !arrives || delay >= w.timeout {
		f.timeOut()
	}
	if arrives {
		w.after(delay, func() { f.arrive(true) })
	}
	if w.chance(w.network.weather.repeat) {
		f.repeated = true
		w.reach(repeatedCall)
		w.after(w.lateness(), func() { f.arrive(false) })
	}
}

// newFlight reuses memory, since a batch is large.
func (w *world) newFlight(l *link) *flight {
	spare := w.network.spare
	if len(spare) == 0 {
		return &flight{link: l}
	}
	f := spare[len(spare)-1]
	w.network.spare, f.link = spare[:len(spare)-1], l
	return f
}

// timeOut gives up on the reply. The call may still run.
func (f *flight) timeOut() {
	if w := f.client.w; !f.timingOut {
		f.timingOut = true
		f.client.after(max(0, f.sent+w.timeout-w.now), func() { f.land(wire.Call{Err: errTimeout}) })
	}
}

// arrive runs the call. Nobody waits for the reply to a copy.
func (f *flight) arrive(original bool) {
	s, w := f.server, f.client.w
	if s.frozen {
		if original {
			f.timeOut()
		}
		s.backlog = append(s.backlog, func() { f.arrive(false) })
		return
	}
	call := wire.Call{Err: errRefused}
	if !s.down {
		var before *master.Master
		if w.calls++; w.tap != nil {
			before = s.at().Fork()
		}
		if call = w.eval(s.at(), &f.Batch, f.call); w.tap != nil {
			w.tap(f, before, call)
		}
		if w.observe(f, call); !original && !w.crowd {
			w.eachHolder(w.tryRival)
		}
	}
	if !original || f.timingOut {
		return
	}
	if delay, arrives := w.travel(f.link, inbound); arrives && w.now+delay < f.sent+w.timeout {
		f.client.after(delay, func() { f.land(call) })
	} else {
		f.timeOut()
	}
}

func (w *world) eval(m *master.Master, b *wire.Batch, args []any) (call wire.Call) {
	reply, err := w.vm.Eval(m, args)
	switch {
	case err == nil:
		call.State, call.Answers, call.Err = b.Decode(reply)
		call.Answers = slices.Clone(call.Answers) // the call may run again
	case wire.Is[master.ServerError](err):
		call.Err = wire.ServerError(err.Error())
	default:
		panic(err)
	}
	return call
}

// land gives the client the end of a call.
func (f *flight) land(call wire.Call) {
	l, c, w := f.link, f.client, f.client.w
	l.flying--
	l.probing = l.probing && !f.probe
	call.Master, call.Requests, call.Took = l.index, len(f.Requests), w.now-f.sent
	if call.Err == nil {
		l.outbox.Answered(c.now().Time, &f.Batch, call.Answers)
	} else {
		call.Answers = l.outbox.Failed(c.now().Time, &f.Batch, call.Err)
		l.planProbe()
	}
	c.core.Hear(call)
	if !w.crowd && slices.ContainsFunc(f.Requests, func(r *wire.Request) bool { return r.Kind == wire.KindExtend }) {
		c.eachHolder(w.tryRival)
	}
	if !f.timingOut && !f.repeated { // or else it may still be on its way
		f.Reset()
		w.network.spare = append(w.network.spare, f)
	}
}

func (l *link) planProbe() {
	if l.probing {
		return
	}
	l.probing = true
	l.client.after(l.outbox.NextProbe(), func() { l.send(true) })
}
