package redlock

import (
	"log/slog"
	"sync"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/protocol"
)

const (
	// maxBacklog bounds the events that wait for a logger or an observer. Later ones are dropped.
	maxBacklog = 1 << 18
	// flushGrace is how long Close waits for those.
	flushGrace = time.Second
)

// reports passes events to the user's logger and observer, which may be nil or slow.
type reports struct {
	logger           *slog.Logger
	observer         Observer
	logged, observed backlog
	evicts           map[string]bool // by address; under the driver's lock
}

func (r *reports) master(note protocol.Note) {
	s := statusOf(note.MasterStatus)
	if r.observer != nil {
		r.observed.add(func() { r.observer.ObserveMaster(MasterEvent{s, note.Took, note.Requests}) })
	}
	if r.logger == nil || !note.Changed {
		return
	}
	if note.Evicts && !r.evicts[s.Addr] {
		r.evicts[s.Addr] = true
		r.logged.add(func() {
			r.logger.Warn("master can evict a lock that is held", "master", s.Addr, "fix", "set maxmemory-policy noeviction")
		})
	}
	r.logged.add(func() {
		switch s.State {
		case Voting:
			r.logger.Info("master votes", "master", s.Addr)
		case SittingOut:
			r.logger.Info("master sits out", "master", s.Addr, "left", protocol.Rounded(s.Left))
		case Down:
			r.logger.Warn("master is down", "master", s.Addr, "cause", s.Err)
		}
	})
}

func (r *reports) abandoned(l *protocol.Lease) {
	if event := r.ended(l, l.Held(), l.Cause); r.observer != nil {
		r.observed.add(func() { r.observer.ObserveLease(event) })
	}
}

// released runs on the goroutine that called Release.
func (r *reports) released(l *protocol.Lease, held time.Duration, loss error) {
	if event := r.ended(l, held, loss); r.observer != nil {
		r.observer.ObserveLease(event)
	}
}

func (r *reports) ended(l *protocol.Lease, held time.Duration, loss error) LeaseEvent {
	token := fencing.Token(l.Token)
	if loss != nil && r.logger != nil {
		r.logged.add(func() { r.logger.Warn("lease lost", "names", l.Names, "token", token, "cause", loss) })
	}
	return LeaseEvent{Names: l.Names, Token: token, Held: held, Err: loss}
}

func (r *reports) flush() {
	patience := time.After(flushGrace)
	for _, b := range []*backlog{&r.observed, &r.logged} {
		b.mu.Lock()
		done := b.done
		b.mu.Unlock()
		if done == nil {
			continue
		}
		select {
		case <-done:
		case <-patience:
			return
		}
	}
}

// A backlog runs functions in order, on a goroutine that lasts while there are any.
type backlog struct {
	mu    sync.Mutex
	queue []func()
	done  chan struct{} // nil unless that goroutine runs
}

func (b *backlog) add(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) < maxBacklog {
		b.queue = append(b.queue, f)
	}
	if b.done == nil {
		b.done = make(chan struct{})
		go b.run()
	}
}

func (b *backlog) run() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.queue) > 0 {
		queue := b.queue
		b.queue = nil
		b.mu.Unlock()
		for _, f := range queue {
			f()
		}
		b.mu.Lock()
	}
	close(b.done)
	b.done = nil
}
