package redlock

import (
	"container/list"
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/redfence/redfence/internal/master"
)

// waiters lines up a client's goroutines that want the same lock, so that only
// the first of each line talks to the masters, and passes wake-ups on to it.
type waiters struct {
	group  *group
	id     uint64 // ends each ticket, and names the client's channel
	listen func() // subscribes, the first time that a waiter needs it

	mu          sync.Mutex
	lastArrival int64
	lines       map[lineKey]*line
	heads       map[string]*waiter // the first of each line, by ticket
}

type lineKey struct {
	names   string
	count   int
	permits int
}

type line struct {
	key    lineKey
	behind list.List // of *waiter, after the first
	reason error     // why they wait
}

type waiter struct {
	ticket string
	line   *line
	place  *list.Element // nil once it is the first
	turn   chan struct{} // closed when it becomes the first; nil if it began there

	listed bool            // the waiter before it has put its ticket in the masters' queue
	after  <-chan struct{} // ends with the lease that the same call won, if any

	woken   chan struct{}
	wokenBy uint16 // masters, by index
	freed   string // the key in the latest wake-up
}

func newWaiters(g *group) *waiters {
	ws := &waiters{group: g, id: rand.Uint64(), lines: map[lineKey]*line{}, heads: map[string]*waiter{}}
	ws.listen = sync.OnceFunc(func() {
		for _, m := range g.masters {
			m.Listen(ws.id, ws)
		}
	})
	return ws
}

// add gives a new waiter its ticket, and a place at the end of its line.
func (ws *waiters) add(r *request) *waiter {
	key := lineKey{r.names[0], len(r.names), r.permits}
	if len(r.names) > 1 {
		key.names = fmt.Sprintf("%q", r.names)
	}
	w := &waiter{woken: make(chan struct{}, 1)}
	now := time.Now().UnixNano()

	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.lastArrival = max(now, ws.lastArrival+1)
	w.ticket = master.Ticket(ws.lastArrival, ws.id)
	if w.line = ws.lines[key]; w.line != nil {
		w.turn = make(chan struct{})
		w.place = w.line.behind.PushBack(w)
		return w
	}
	w.line = &line{key: key}
	ws.lines[key], ws.heads[w.ticket] = w.line, w
	return w
}

// awaitTurn returns once w is the first of its line.
func (ws *waiters) awaitTurn(ctx context.Context, w *waiter) error {
	if w.turn == nil {
		return nil
	}
	select {
	case <-w.turn:
		return nil
	case <-ws.group.closing:
		return ErrClosed
	case <-ctx.Done():
		reason := ws.reason(w)
		if reason == nil { // the first has had no answer either
			reason = ws.group.noQuorum(make(replies, len(ws.group.masters)))
		}
		return gaveUp(ctx, reason)
	}
}

// listNext returns the ticket of the waiter after w, if there is one, for w to
// put in the masters' queue.
func (ws *waiters) listNext(w *waiter) string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.line.behind.Len() == 0 {
		return ""
	}
	next := w.line.behind.Front().Value.(*waiter)
	next.listed = true
	return next.ticket
}

// isNext reports whether the waiter after w still is the one with this ticket.
func (ws *waiters) isNext(w *waiter, ticket string) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	front := w.line.behind.Front()
	return front != nil && front.Value.(*waiter).ticket == ticket
}

// remove takes w from its line, and gives the next waiter its turn. It reports
// whether another waiter had put w in the masters' queue.
func (ws *waiters) remove(w *waiter, lease *Lease) (listed bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	l := w.line
	if w.place != nil {
		l.behind.Remove(w.place)
		return w.listed
	}
	delete(ws.heads, w.ticket)
	if l.behind.Len() == 0 {
		delete(ws.lines, l.key)
		return w.listed
	}
	if lease != nil {
		l.reason = &HeldError{Name: lease.names[0], Owner: lease.request.owner, Left: lease.request.ttl}
	}
	next := l.behind.Remove(l.behind.Front()).(*waiter)
	next.place, ws.heads[next.ticket] = nil, next
	if lease != nil && lease.request.nextTicket == next.ticket {
		next.after = lease.ctx.Context.Done()
	}
	close(next.turn)
	return w.listed
}

// report tells w's line why it waits.
func (ws *waiters) report(w *waiter, reason error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.line.reason = reason
}

// reason returns why w's line waits, or nil if that is not yet known.
func (ws *waiters) reason(w *waiter) error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return w.line.reason
}

// rearm forgets w's wake-ups before a try, and returns the name in the latest.
func (ws *waiters) rearm(w *waiter) string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	select {
	case <-w.woken:
	default:
	}
	name := strings.TrimPrefix(w.freed, ws.group.config.prefix)
	w.wokenBy, w.freed = 0, ""
	return name
}

func (ws *waiters) wokenByMajority(w *waiter) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return bits.OnesCount16(w.wokenBy) >= ws.group.majority
}

// Wake implements [master.Listener].
func (ws *waiters) Wake(index int, ticket, key string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.heads[ticket]; w != nil {
		w.wokenBy, w.freed = w.wokenBy|1<<index, key
		signal(w.woken)
	}
}

// Subscribed implements [master.Listener].
func (ws *waiters) Subscribed(index int) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.heads {
		w.wokenBy |= 1 << index
		signal(w.woken)
	}
}
