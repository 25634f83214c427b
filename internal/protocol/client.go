package protocol

import (
	"container/list"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

// Config is what a client knows before it has heard anything.
type Config struct {
	Addrs           []string // for messages
	Prefix          string
	MaxTTL          time.Duration
	DriftFactor     float64
	StrictColdStart bool
	// Format1 has a new group be born in format 1.
	Format1 bool
	// Regrouper says that the masters are two lists, for [Client.Regroup] alone.
	Regrouper bool
	// EveryCall asks for a [Note] of each call, and not only of a change of state.
	EveryCall bool
	// Random gives attempts their ids, so outside a simulation it must be unpredictable.
	Random *rand.Rand
}

// Now is a reading of a client's two clocks, which may be one.
type Now struct {
	Lease clock.Instant // times leases, and can be the user's
	Time  time.Time     // times the rest
}

// Output is what the owner has to do after an event, in the order of its fields.
type Output struct {
	Ended     []*Lease // their holders must stop, before any key is freed
	Sends     []Send
	Finished  []Caller
	Abandoned []*Lease // given up with no call of [Lease.Release]
	Notes     []Note
	Listen    bool // from now on, pass wake-ups for [Client.ID] to [Client.Wake]
}

// Reset empties the output and keeps its memory.
func (o *Output) Reset() {
	*o = Output{Ended: emptied(o.Ended), Sends: emptied(o.Sends), Finished: emptied(o.Finished), Abandoned: emptied(o.Abandoned), Notes: emptied(o.Notes)}
}

func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}

// A Send is a request for some masters. Each owes it one answer, if only a failure.
type Send struct {
	To      Set
	Request *wire.Request
}

// A Set is some masters, by index.
type Set uint32

// Has reports whether a master is in the set.
func (s Set) Has(master int) bool { return s&only(master) != 0 }

// Len returns how many masters are in the set.
func (s Set) Len() int { return bits.OnesCount32(uint32(s)) }

func only(master int) Set { return 1 << master }

// A Client is the state of one client. It is not safe for concurrent use.
type Client struct {
	Config
	Out Output
	// ID ends each of the client's tickets, and names its channel.
	ID uint64

	now                 Now
	timers, leaseTimers timers
	all                 Set
	majority, blocking  int
	closed              bool

	group    group
	rejoin   rejoin
	leases   leases
	lines    lines
	dozers   dozers
	voting   int       // attempts that await their votes
	heldBack list.List // of *Acquire, for which there was no room among those
	vacated  vacated
	freed    recentlyFreed
	brisk    brisk
	turn     turn
	nobody   wire.Value
}

// NewClient returns a client that has heard nothing.
func NewClient(config Config) *Client {
	n := len(config.Addrs)
	c := &Client{Config: config, ID: config.Random.Uint64(), all: only(n) - 1, majority: quorum.Majority(n), blocking: quorum.Blocking(n)}
	c.group = group{latest: make([]heard, n), marks: make([]string, n), recoveries: make([]recovery, n)}
	c.nobody = wire.Nobody(config.Prefix)
	c.rejoin.c = c
	c.lines = lines{byKey: map[lineKey]*line{}, talking: map[string]*Acquire{}}
	c.dozers.byKey = map[string]*list.List{}
	return c
}

// At tells the client the time, before each event. An owner with several
// goroutines may bring an older reading than the last, which is ignored.
func (c *Client) At(now Now) *Client {
	if !now.Time.Before(c.now.Time) {
		c.now.Time = now.Time
	}
	if !now.Lease.Time.Before(c.now.Lease.Time) {
		c.now.Lease = now.Lease
	}
	return c
}

// Now returns the latest time that the client was told.
func (c *Client) Now() Now { return c.now }

// Hear takes one finished round trip.
func (c *Client) Hear(call wire.Call) {
	if !c.Regrouper {
		c.hearState(call)
	}
	c.Answer(call.Master, call.Answers)
}

// Answer takes a master's answers, or those given in its name.
func (c *Client) Answer(master int, answers []wire.Answer) {
	for _, a := range answers {
		if a.Reply.Status == wire.Held && a.Request.Kind == wire.KindAcquire {
			c.freeAgain(master, a)
		}
		if a.Request.Sink != nil {
			a.Request.Sink.Receive(master, a.Reply)
		}
	}
}

// Due returns when [Client.Tick] is next needed by each clock, or a zero time.
func (c *Client) Due() (lease, other time.Time) {
	lease = c.leases.compareAt // set whenever a lease has a timer
	if next := c.leaseTimers.due(); !next.IsZero() && next.Before(lease) {
		lease = next
	}
	return lease, c.timers.due()
}

// Tick does what is due.
func (c *Client) Tick() {
	c.leaseTimers.run(c.now.Lease.Time)
	c.compareClocks()
	c.timers.run(c.now.Time)
}

// Leases returns the leases whose keys have not been freed.
func (c *Client) Leases() []*Lease { return slices.Clone(c.leases.all) }

// Close ends every lease, and frees those that are not busy. The owner has to
// cancel the operations that still run: none of them is granted anything now.
func (c *Client) Close() {
	c.closed = true
	c.sendLate()
	for _, l := range c.Leases() {
		l.shutDown()
	}
}

// HasLeases reports whether some lease has not been freed.
func (c *Client) HasLeases() bool { return len(c.leases.all) > 0 }

func (c *Client) send(to Set, r *wire.Request) {
	c.sendLate()
	c.Out.Sends = append(c.Out.Sends, Send{to, r})
}

// after has t call then once d has passed, in place of whatever it was to do.
func (c *Client) after(t *timer, d time.Duration, then func()) {
	c.timers.set(t, c.now.Time.Add(d), then)
}

// below returns a random time from zero up to d, which is positive.
func (c *Client) below(d time.Duration) time.Duration {
	return time.Duration(c.Random.Int64N(int64(d)))
}

// jitter returns a time from three quarters of d up to d.
func (c *Client) jitter(d time.Duration) time.Duration { return d - c.below(d/4+1) }
