package redlock

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/quorum"
)

const (
	// queuePoll is the longest pause of a waiter in the queue. Each try renews
	// its ticket, which lives for 700 ms (lua/queue.lua).
	queuePoll = 250 * time.Millisecond

	firstBackoff = 10 * time.Millisecond

	// wakeGrace is how long a woken waiter waits for a majority's wake-ups. A
	// try that overtook the release on some masters would split the vote.
	wakeGrace = 2 * time.Millisecond

	// firstPatience is how long a waiter for a set keeps its free names from
	// others while one holder is in the way. See standAside.
	firstPatience = 500 * time.Millisecond
)

// wait makes attempts until one succeeds, ctx ends, or waiting cannot help.
func (c *Client) wait(ctx context.Context, r *request) (lease *Lease, err error) {
	w := c.waiters.add(r)
	q := queuing{client: c, waiter: w, request: r, ticket: w.ticket, patience: firstPatience}
	tried := false
	defer func() {
		// A lease's release takes its ticket from the queues of its own names.
		if listed := c.waiters.remove(w, lease); (tried || listed) && (lease == nil || r.semaphore) {
			q.leave(r.locks())
		}
	}()
	if err := c.waiters.awaitTurn(ctx, w); err != nil {
		return nil, err
	}
	if w.after != nil {
		c.waiters.listen()
		if err := q.sleep(ctx, q.poll()); err != nil {
			return nil, err
		}
		w.after = nil
	}

	for tried = true; ; {
		start := time.Now()
		lease, err = q.attempt(ctx)
		switch {
		case err == nil:
			return lease, nil
		case errors.Is(err, ctx.Err()):
			if reason := c.waiters.reason(w); reason != nil {
				err = gaveUp(ctx, reason) // says more than an attempt that was cut short
			}
			return nil, err
		case isFinal(err):
			return nil, err
		}
		if err := q.pause(ctx, err, time.Since(start)); err != nil {
			return nil, err
		}
	}
}

// queuing is the state of the one waiter that talks to the masters for its line.
type queuing struct {
	client  *Client
	waiter  *waiter
	request *request
	ticket  string // empty while the waiter is out of the queue

	outages, splits int // in a row

	blocker      blocker
	blockedSince time.Time
	patience     time.Duration
}

// attempt tries once, and puts the client's next waiter in the queue with the same call.
func (q *queuing) attempt(ctx context.Context) (*Lease, error) {
	c, r := q.client, q.request
	// A set or a semaphore would keep names from others that it may never take.
	if r.nextTicket = ""; q.ticket != "" && len(r.names) == 1 && !r.semaphore {
		r.nextTicket = c.waiters.listNext(q.waiter)
	}
	lease, err := c.attemptAny(ctx, r, q.ticket, c.waiters.rearm(q.waiter))
	// That waiter may have given up before the call left, or have no quorum either.
	if r.nextTicket != "" && (errors.Is(err, ErrNoQuorum) || !c.waiters.isNext(q.waiter, r.nextTicket)) {
		c.group.send(master.NewKeys(c.config.prefix, r.names).Leave(r.nextTicket))
	}
	return lease, err
}

// pause waits until the attempt after one that failed with reason.
func (q *queuing) pause(ctx context.Context, reason error, took time.Duration) error {
	q.client.waiters.report(q.waiter, reason)
	held, ok := errors.AsType[*HeldError](reason)
	if !ok {
		// A waiter that cannot win must not keep the masters it reaches from others.
		q.leave(q.request.locks())
		q.ticket = ""
		q.outages++
		return q.sleep(ctx, jitter(min(q.request.retryInterval, firstBackoff<<min(q.outages-1, 24))))
	}
	q.outages = 0
	q.client.waiters.listen()
	if q.ticket == "" {
		q.ticket = q.waiter.ticket
		return nil
	}

	if held.blocker != q.blocker {
		q.blocker, q.blockedSince = held.blocker, time.Now()
	} else if len(q.request.names) > 1 && time.Since(q.blockedSince) > q.patience {
		return q.standAside(ctx, held.Name)
	}
	pause := q.poll()
	if held.Left >= 0 {
		pause = min(pause, held.Left+time.Millisecond) // an expiry sends no wake-up
	}
	if !held.split {
		q.splits = 0
	} else if q.splits++; q.splits <= splitRetries {
		pause = min(pause, splitPause(q.splits, took))
	}
	return q.sleep(ctx, pause)
}

// standAside waits in the queue of the one name that is in the way.
//
// A waiter for a set keeps later callers from all its names, or it could
// starve. But the holder it waits for may itself want one of them, and a free
// name has to be granted. So it lets go of the others until that holder is
// gone. Its patience doubles each time, so in the end it outlasts any hold.
func (q *queuing) standAside(ctx context.Context, name string) error {
	q.patience *= 2
	q.blocker = blocker{}
	q.leave(slices.DeleteFunc(slices.Clone(q.request.names), func(n string) bool { return n == name }))
	for {
		q.client.waiters.rearm(q.waiter)
		if !q.isKeptOut(ctx, name) {
			return nil
		}
		if err := q.sleep(ctx, q.poll()); err != nil {
			return err
		}
	}
}

// isKeptOut renews the ticket for name, and reports whether a majority answered
// and too few of them have the name free. The next attempt handles any error.
func (q *queuing) isKeptOut(ctx context.Context, name string) bool {
	isFree := func(rs replies) quorum.Result {
		free := 0
		for _, r := range rs {
			if r.Status == master.Numbers {
				free += len(r.Detail.Numbers)
			}
		}
		return quorum.Decide(len(rs), free, len(rs)-free-rs.count(master.Pending))
	}
	op := master.NewKeys(q.client.config.prefix, []string{name}).Peek(q.ticket)
	rs, err := q.client.group.ask(ctx, op, func(rs replies) bool { return rs.heard() != quorum.Pending && isFree(rs) != quorum.Pending })
	return err == nil && rs.heard() == quorum.Won && isFree(rs) == quorum.Lost
}

func (q *queuing) leave(names []string) {
	if c := q.client; q.ticket != "" && c.group.ready.Load() {
		c.group.send(master.NewKeys(c.config.prefix, names).Leave(q.ticket))
	}
}

func (q *queuing) poll() time.Duration { return jitter(min(q.request.retryInterval, queuePoll)) }

// sleep pauses for d, or until the masters wake the waiter.
func (q *queuing) sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			return nil
		case <-q.waiter.woken:
			if q.client.waiters.wokenByMajority(q.waiter) {
				return nil
			}
			timer.Reset(wakeGrace)
		case <-q.waiter.after: // no wake-up comes after an expiry, or on a denied channel
			q.waiter.after = nil
			timer.Reset(wakeGrace)
		case <-ctx.Done():
			return gaveUp(ctx, q.client.waiters.reason(q.waiter))
		case <-q.client.closing:
			return ErrClosed
		}
	}
}

// jitter returns a time from three quarters of d up to d.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/4+1) }
