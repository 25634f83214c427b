package redlock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
)

// A group is a client's masters, and what the client has heard from them.
type group struct {
	config             *config
	masters            []*master.Master
	addrs              []string
	majority, blocking int
	closing            <-chan struct{}

	// ready is set while the client may ask for votes. A vote on one master of
	// a new group would end the cold start of the others.
	ready atomic.Bool

	rejoinWanted  chan struct{}
	rejoinStop    chan struct{}
	rejoinStopped chan struct{}

	mu       sync.Mutex
	latest   []master.Call // each master's latest call
	heardAt  []time.Time   // when that was, if the master sits out
	sawGrant bool
	misuse   error // one server stands twice in the list
	begun    int   // rejoin passes begun
	finished int
	progress chan struct{} // closed and replaced when ready is set or a pass ends
}

func newGroup(config *config, clients []redis.UniversalClient, addrs []string, closing <-chan struct{}) *group {
	n := len(clients)
	g := &group{
		config: config, addrs: addrs, closing: closing,
		majority: quorum.Majority(n), blocking: quorum.Blocking(n),
		rejoinWanted: make(chan struct{}, 1), rejoinStop: make(chan struct{}), rejoinStopped: make(chan struct{}),
		latest: make([]master.Call, n), heardAt: make([]time.Time, n), progress: make(chan struct{}),
	}
	for i, client := range clients {
		g.masters = append(g.masters, master.New(client, master.Config{
			Index: i, Size: n, Prefix: config.prefix, Timeout: config.nodeTimeout,
			TrustPersistence: config.trustPersistence, OnCall: g.hear,
		}))
	}
	go g.runRejoins()
	return g
}

// hear takes note of one finished call to a master.
func (g *group) hear(call master.Call) {
	i, state := call.Index, call.State
	g.mu.Lock()
	before := g.latest[i]
	g.latest[i] = call
	if state != nil && state.Longest > 0 {
		g.sawGrant = true
	}
	if state != nil && (before.State == nil || before.State.ID != state.ID) {
		g.checkDistinct()
	}
	if state.SitsOut() {
		g.heardAt[i] = time.Now()
		if !before.State.SitsOut() || before.State.Since != state.Since {
			signal(g.rejoinWanted)
		}
		if !g.sawGrant {
			g.ready.Store(false)
		}
	}
	if !g.ready.Load() && g.sawGrant && g.hasVoters() {
		g.ready.Store(true)
		g.announce()
	}
	status := g.status(i)
	g.mu.Unlock()

	was := stateOf(before)
	if before.State == nil && before.Err == nil {
		was = Voting // so that a healthy first contact is not news
	}
	if status.State != was {
		g.logChange(status)
	}
	if o := g.config.observer; o != nil {
		o.ObserveMaster(MasterEvent{MasterStatus: status, Took: call.Took, Operations: call.Ops})
	}
}

func (g *group) checkDistinct() {
	g.misuse = nil
	for i, a := range g.latest {
		for j, b := range g.latest[:i] {
			if a.State != nil && b.State != nil && a.State.ID == b.State.ID {
				g.misuse = configError("the list of masters names the same server twice: %s and %s", g.addrs[j], g.addrs[i])
				g.ready.Store(false)
			}
		}
	}
}

func (g *group) hasVoters() bool {
	voters := 0
	for _, call := range g.latest {
		if call.State.Voting() {
			voters++
		}
	}
	return voters >= g.majority && g.misuse == nil
}

func (g *group) announce() {
	close(g.progress)
	g.progress = make(chan struct{})
}

// sitOut returns how long a master has to sit out: until every lease that it
// may have voted for is over.
func (g *group) sitOut(longest time.Duration) time.Duration {
	return clock.Outlast(max(g.config.maxTTL, longest), g.config.driftFactor)
}

// awaitVoters returns once the client has seen a majority of voting masters,
// or a whole rejoin pass has failed to bring one about.
func (g *group) awaitVoters(ctx context.Context) error {
	if g.ready.Load() {
		return nil
	}
	if err := g.awaitPass(ctx, g.ready.Load); err != nil {
		return err
	}
	if g.ready.Load() {
		return nil
	}
	return g.noQuorum(nil)
}

// awaitPass waits for a rejoin pass that begins after now, unless done first.
func (g *group) awaitPass(ctx context.Context, done func() bool) error {
	g.mu.Lock()
	pass := g.begun + 1
	signal(g.rejoinWanted)
	for g.finished < pass && !done() {
		progress := g.progress
		g.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return gaveUp(ctx, g.noQuorum(nil))
		case <-g.closing:
			return ErrClosed
		}
		g.mu.Lock()
	}
	g.mu.Unlock()
	return nil
}

// stop lets the masters finish their clean-up, and a rejoin that is due, until
// ctx ends. A group that only short-lived clients use heals that way.
func (g *group) stop(ctx context.Context) {
	for _, m := range g.masters {
		m.Drain(ctx)
	}
	close(g.rejoinStop)
	select {
	case <-g.rejoinStopped:
	case <-ctx.Done():
	}
	for _, m := range g.masters {
		m.Stop()
	}
}

// wait joins the group's goroutines.
func (g *group) wait() {
	<-g.rejoinStopped
	for _, m := range g.masters {
		m.Wait()
	}
}

// signal leaves one wake-up in a channel with room for one.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
