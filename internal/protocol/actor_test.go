package protocol_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/wire"
)

// An actor is a client whose requests stay on their way until the test delivers or drops them.
type actor struct {
	h      *history
	name   string
	client *protocol.Client
	heads  []wire.Head
	onWay  []*message
	call   *protocol.Acquire // the latest
	lease  *lease            // its result
}

// A message is one request to one master.
type message struct {
	*wire.Request
	master int
	stance wire.Stance
}

// A pick chooses messages.
type pick func(*message) bool

func anything(*message) bool { return true }

func nothing(*message) bool { return false }

func not(p pick) pick { return func(m *message) bool { return !p(m) } }

// to picks the requests of some kinds to some masters, or with no kind all of them.
func to(masters protocol.Set, kinds ...wire.Kind) pick {
	return func(m *message) bool {
		return masters.Has(m.master) && (kinds == nil || slices.Contains(kinds, m.Kind))
	}
}

// locking picks the requests about names, and so leaves catch-up to the helper.
func locking(masters protocol.Set) pick {
	return func(m *message) bool { return masters.Has(m.master) && m.Keys != nil }
}

// actor returns a client that has heard every master.
func (h *history) actor(name string) *actor {
	a := &actor{h: h, name: name}
	config := protocol.Config{MaxTTL: maxTTL, DriftFactor: 0.01, Format1: h.format1, Random: rand.New(rand.NewPCG(h.random.Uint64(), 0))}
	for _, m := range h.masters {
		offered := ""
		if h.trusted {
			offered = fmt.Sprintf("%016x", h.random.Uint64())
		}
		config.Addrs, a.heads = append(config.Addrs, m.Options().Addr), append(a.heads, wire.NewHead("", len(h.masters), offered))
	}
	a.client = protocol.NewClient(config)
	a.at().Start(false, nil)
	a.run(anything)
	return a
}

// at returns the client, which has been told the time.
func (a *actor) at() *protocol.Client {
	now := a.h.now
	return a.client.At(protocol.Now{Lease: clock.Instant{Time: now, Wall: now.UnixNano()}, Time: now})
}

// collect takes what the client has put out.
func (a *actor) collect() {
	a.h.t.Helper()
	for _, s := range a.client.Out.Sends {
		for i := range a.heads {
			if s.To.Has(i) {
				a.onWay = append(a.onWay, &message{s.Request, i, a.client.Stance()})
			}
		}
	}
	a.client.Out.Reset()
	if a.call != nil && a.call.Lease != nil && a.lease == nil {
		a.lease = &lease{a.call.Lease, a}
		a.h.granted(a.lease)
	}
}

// next takes the earliest of some requests off its way, or returns nil.
func (a *actor) next(p pick) *message {
	a.h.t.Helper()
	a.collect()
	i := slices.IndexFunc(a.onWay, p)
	if i < 0 {
		return nil
	}
	m := a.onWay[i]
	a.onWay = slices.Delete(a.onWay, i, i+1)
	return m
}

// take is next for a request that has to be there.
func (a *actor) take(p pick) *message {
	a.h.t.Helper()
	m := a.next(p)
	if m == nil {
		a.h.t.Fatalf("%s has sent no such request", a.name)
	}
	return m
}

// execute runs a request on its master, as often as it is called. The client has not heard the reply.
func (a *actor) execute(m *message) wire.Call {
	a.h.t.Helper()
	batch := wire.Batch{Requests: []*wire.Request{m.Request}, Stance: m.stance}
	batch.Arrange(m.master)
	raw, err := a.h.call(m.master, m.Kind, batch.Encode(a.heads[m.master]))
	a.h.must(err)
	state, answers, err := batch.Decode(raw)
	a.h.must(err)
	a.h.must(answers[0].Reply.Err)
	if m.Kind == wire.KindClaim && answers[0].Reply.Status == wire.OK {
		a.h.claimed[m.master] = a.h.now
	}
	return wire.Call{Master: m.master, Requests: 1, State: state, Answers: answers}
}

func (a *actor) hear(reply wire.Call) {
	a.h.t.Helper()
	a.at().Hear(reply)
	a.collect()
}

func (a *actor) deliver(m *message) {
	a.h.t.Helper()
	a.hear(a.execute(m))
}

// run delivers some requests in order, and those of them that follow.
func (a *actor) run(delivered pick) {
	a.h.t.Helper()
	a.runLosing(delivered, nothing)
}

var errDropped = errors.New("dropped by the test")

// runLosing is run, while other requests fail without reaching their masters.
func (a *actor) runLosing(delivered, lost pick) {
	a.h.t.Helper()
	for range 1000 {
		switch m := a.next(func(m *message) bool { return delivered(m) || lost(m) }); {
		case m == nil:
			return
		case lost(m):
			a.at().Answer(m.master, []wire.Answer{{Request: m.Request, Reply: wire.Failure(errDropped)}})
		default:
			a.deliver(m)
		}
	}
	a.h.t.Fatalf("%s never stops sending", a.name)
}

// settle is run with the client's timers, for as long as a catch-up's short pauses take.
func (a *actor) settle(delivered pick) {
	a.h.t.Helper()
	for range 5 {
		a.run(delivered)
		a.h.pause(30 * time.Millisecond)
		a.at().Tick()
	}
	a.run(delivered)
}

// hears has the client learn how some masters are, as its beat would.
func (a *actor) hears(masters protocol.Set) *actor {
	a.h.t.Helper()
	for i := range a.heads {
		if masters.Has(i) {
			a.deliver(&message{wire.Beat(), i, a.client.Stance()})
		}
	}
	return a
}

// reaches delivers the requests about names to some masters, and loses those to the others.
func (a *actor) reaches(masters protocol.Set) {
	a.h.t.Helper()
	a.runLosing(locking(masters), locking(all&^masters))
}

func lock(ttl time.Duration, names ...string) protocol.Request {
	if names == nil {
		names = []string{name}
	}
	return protocol.Request{Names: names, TTL: ttl, RetryInterval: time.Second}
}

func shared(ttl time.Duration, names ...string) protocol.Request {
	r := lock(ttl, names...)
	r.Shared = true
	return r
}

// asks starts a call, whose requests so far arrive at some masters only.
func (a *actor) asks(r protocol.Request, first protocol.Set) {
	a.h.t.Helper()
	r.Owner = a.name
	a.call, a.lease = a.at().Acquire(&r, nil), nil
	a.run(locking(first))
}

// ends lets the call go as far as it can with some masters, and gives it up
// if that is not far enough. It returns the lease, or nil.
func (a *actor) ends(masters protocol.Set) *lease {
	a.h.t.Helper()
	a.reaches(masters)
	a.givesUp(masters)
	return a.lease
}

// givesUp cancels the call. Its requests that are on their way never arrive.
func (a *actor) givesUp(masters protocol.Set) {
	a.h.t.Helper()
	a.onWay = slices.DeleteFunc(a.onWay, locking(all))
	a.at()
	a.call.Cancel()
	a.reaches(masters)
}

func (a *actor) err() error {
	_, err := a.call.Result()
	return err
}

// gets takes a lock on exactly these masters.
func (a *actor) gets(r protocol.Request, masters protocol.Set) *lease {
	a.h.t.Helper()
	if a.asks(r, 0); a.ends(masters) == nil {
		a.h.t.Fatalf("%s was refused: %v", a.name, a.err())
	}
	return a.lease
}

func (a *actor) isRefused(r protocol.Request, masters protocol.Set) {
	a.h.t.Helper()
	if a.asks(r, 0); a.ends(masters) != nil {
		a.h.t.Fatalf("%s got the lock", a.name)
	}
}

type lease struct {
	*protocol.Lease
	holder *actor
}

func (l *lease) valid() bool {
	l.holder.at()
	return l.Check() == nil
}

func (l *lease) release(masters protocol.Set) {
	l.holder.at()
	l.Release(nil)
	l.holder.reaches(masters)
}

// startsToExtend asks for a long TTL. The requests so far arrive at some masters only.
func (l *lease) startsToExtend(first protocol.Set) protocol.Operation {
	l.holder.at()
	extension := l.Extend(long, nil)
	l.holder.run(locking(first))
	return extension
}

func (l *lease) extend(masters protocol.Set) error {
	extension := l.startsToExtend(0)
	l.holder.reaches(masters)
	over, err := extension.Result()
	if !over {
		l.holder.h.t.Fatal("the extension hangs")
	}
	return err
}
