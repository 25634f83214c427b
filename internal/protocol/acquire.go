package protocol

import (
	"container/list"
	"errors"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

const (
	// splitRetries bounds how often a vote that nobody won is repeated quickly.
	splitRetries = 10

	// maxAttempts bounds the attempts that await their votes. However many
	// callers come at once, a renewal or a release then waits behind few
	// requests, and nothing is sent for a caller that leaves before its turn.
	maxAttempts = 2000
)

// A Request is what one call asks for.
type Request struct {
	Names         []string // sorted, without repeats
	Permits       int      // zero unless the one name is a semaphore
	Shared        bool
	TTL           time.Duration
	MinHold       time.Duration
	Owner         string
	MaxHold       time.Duration // zero for none
	RetryInterval time.Duration
	AutoRenew     bool
	Wait          bool
	// Once keeps an adoption, which never waits for a holder, from waiting through an outage.
	Once bool
	// Busy says that the holder stops working only when it releases, so that
	// nothing but the end of the validity frees the keys before that.
	Busy   bool
	Holder Holder
}

// CheckName returns what is wrong with the name of a lock, or nil.
func CheckName(name string) error {
	switch {
	case name == "":
		return ConfigError("the lock name is empty")
	case len(name) > wire.MaxText:
		return ConfigError("a lock name has %d bytes; the limit is %d", len(name), wire.MaxText)
	case strings.HasPrefix(name, wire.Reserved):
		return ConfigError("the lock name %q starts with %q, which is reserved", name, wire.Reserved)
	}
	return nil
}

// A Holder is whoever uses a lease. The owner tells it of [Output.Ended].
type Holder interface {
	End(cause error)
}

// An Acquire is one call for a lock. It makes attempts until one succeeds. One
// that does not wait makes more than one only while the vote is split.
type Acquire struct {
	op
	*Request
	Lease *Lease // the result

	attempt  attempt
	heldBack *list.Element
	began    time.Time    // the latest try
	splits   int          // in a row
	repeats  int          // of an attempt, because of marks
	giver    *wire.Handle // nil unless it adopts
	waiter
	permits permitSearch
}

// Acquire starts a call. A failure leaves no lock behind.
func (c *Client) Acquire(r *Request, caller Caller) *Acquire {
	a := &Acquire{op: op{c: c, caller: caller}, Request: r}
	c.act()
	if r.Permits > 0 {
		a.guessPermit()
	}
	if r.Wait {
		a.arrive()
	} else {
		a.try()
	}
	return a
}

// try makes the next attempt, as soon as the client may.
func (a *Acquire) try() {
	a.began = a.c.now.Time
	a.rearm()
	if a.c.group.ready { // spares the common case two allocations
		a.tryWithVoters()
	} else {
		a.withVoters(a.tryWithVoters, a.failed)
	}
}

func (a *Acquire) tryWithVoters() {
	switch c := a.c; {
	case a.Shared && c.group.format != 2:
		a.withFormat2()
	case a.Permits > 0 && a.giver == nil && !a.choosePermit():
		a.searchPermits()
	case c.voting >= maxAttempts:
		a.heldBack = c.heldBack.PushBack(a)
	default:
		c.voting++
		a.askForVotes()
	}
}

// target returns what the next attempt asks for.
func (a *Acquire) target() ([]string, wire.Keys) {
	if a.Permits > 0 {
		return []string{wire.Permit(a.Names[0], a.permits.trying)}, wire.PermitKeys(a.c.Prefix, a.Names[0], a.permits.trying)
	}
	a.listed = a.listed || a.ticket != ""
	return a.Names, wire.NewKeys(a.c.Prefix, a.Names...)
}

// endAttempt passes the attempt's room on to a call that was held back.
func (a *Acquire) endAttempt() {
	c := a.c
	a.attempt = attempt{}
	for c.heldBack.Len() > 0 {
		next := c.heldBack.Remove(c.heldBack.Front()).(*Acquire)
		if next.heldBack = nil; !next.callerIsLeaving() {
			next.askForVotes()
			return
		}
	}
	c.voting--
}

func (a *Acquire) won(l *Lease) {
	a.Lease = l
	a.depart()
	a.finish(nil)
}

// lost follows an attempt that failed.
func (a *Acquire) lost(reason error) {
	if a.Permits > 0 && a.giver == nil && errors.Is(reason, ErrHeld) {
		a.permitRefused(reason)
	} else {
		a.failed(reason)
	}
}

// failed follows a try that failed.
func (a *Acquire) failed(reason error) {
	if a.giver != nil {
		a.adoptionFailed(reason)
		return
	}
	if !isSplit(reason) {
		a.splits = 0
	} else {
		a.splits++
	}
	switch {
	case a.Wait && !isFinal(reason):
		a.pause(reason)
	case !a.Wait && a.splits > 0 && a.splits <= splitRetries:
		a.reason = reason
		a.after(a.splitPause(), a.try)
	default:
		a.giveUp(reason)
	}
}

// splitPause spreads rivals over a window that grows from the length of one try.
func (a *Acquire) splitPause() time.Duration {
	took := a.c.now.Time.Sub(a.began)
	window := max(took, time.Millisecond) << min(a.splits, splitRetries)
	return a.c.below(min(window, max(100*time.Millisecond, 4*took)))
}

// Cancel implements [Operation].
func (a *Acquire) Cancel() {
	switch {
	case a.over:
	case a.reason != nil: // says more than an attempt that was cut short
		a.giveUp(a.reason)
	case a.line != nil && a.line.reason != nil:
		a.giveUp(a.line.reason)
	case a.attempt.Attempt != nil:
		a.giveUp(a.c.noQuorum(a.round.replies))
	default:
		a.giveUp(a.c.noQuorum(make(replies, len(a.c.Addrs))))
	}
}

func (a *Acquire) giveUp(reason error) {
	c := a.c
	if a.heldBack != nil {
		c.heldBack.Remove(a.heldBack)
	}
	if t := a.attempt.Attempt; t != nil {
		if a.giver != nil {
			a.undo()
		} else {
			c.send(c.all, t.Withdraw(a.keyTTL(), a.ticket)) // the wait is over, so the ticket goes too
		}
		a.endAttempt()
	}
	a.depart()
	a.finish(reason)
}
