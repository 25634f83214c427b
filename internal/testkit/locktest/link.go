package locktest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

var errCut = errors.New("the link is cut")

// A Client is a lock client with a [Link] to each master.
type Client struct {
	*redlock.Client
	Links []*Link
}

// Client returns a client that reaches every master.
func (b *Bed) Client(opts ...redlock.Option) *Client {
	b.t.Helper()
	c := &Client{}
	masters := make([]redis.UniversalClient, len(b.Group))
	for i := range masters {
		link := &Link{t: b.t, direct: b.Redis[i], seen: map[string][][]any{}}
		masters[i] = b.dial(i)
		masters[i].AddHook(link)
		c.Links = append(c.Links, link)
	}
	var err error
	c.Client, err = redlock.New(masters, patient(opts)...)
	Must(b.t, err)
	b.closeLater(c.Client)
	b.t.Cleanup(func() {
		for _, link := range c.Links {
			link.Heal()
		}
	})
	return c
}

// Reaching returns a client whose links to all other masters are cut.
func (b *Bed) Reaching(masters ...int) *Client {
	b.t.Helper()
	c := b.Client()
	for i, link := range c.Links {
		if !slices.Contains(masters, i) {
			link.Cut()
		}
	}
	return c
}

// A Link carries one client's script calls to one master. It names a call by
// the Lua operations in it, such as "acquire"; "" names every call.
type Link struct {
	t      testing.TB
	direct *redis.Client

	mu    sync.Mutex
	cut   bool
	drop  string
	gates []*Gate
	calls int
	seen  map[string][][]any // the arguments of the calls that were answered
}

// A Gate holds calls until it is opened.
type Gate struct {
	op      string
	replies bool
	arrived chan struct{}
	open    chan struct{}
	arrive  func()
	Open    func()
	twice   atomic.Bool
}

// OpenTwice opens the gate and has the master run each held call twice.
func (g *Gate) OpenTwice() {
	g.twice.Store(true)
	g.Open()
}

// Arrived is closed once the gate holds a call.
func (g *Gate) Arrived() <-chan struct{} { return g.arrived }

// Hold delays calls with op before they reach the master.
func (l *Link) Hold(op string) *Gate { return l.gate(op, false) }

// HoldReplies delays calls with op after the master has run them.
func (l *Link) HoldReplies(op string) *Gate { return l.gate(op, true) }

func (l *Link) gate(op string, replies bool) *Gate {
	g := &Gate{op: op, replies: replies, arrived: make(chan struct{}), open: make(chan struct{})}
	g.arrive = sync.OnceFunc(func() { close(g.arrived) })
	g.Open = sync.OnceFunc(func() { close(g.open) })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gates = append(l.gates, g)
	return g
}

// Cut fails every call.
func (l *Link) Cut() { l.Drop("") }

// Drop fails calls with op before they reach the master.
func (l *Link) Drop(op string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut, l.drop = true, op
}

// Heal lets everything through.
func (l *Link) Heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
	for _, g := range l.gates {
		g.Open()
	}
}

// Calls returns how many calls the client has sent.
func (l *Link) Calls() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls
}

// Count returns how often the master has run op.
func (l *Link) Count(op string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.seen[op])
}

// Repeat has the master run the first call with op once more.
func (l *Link) Repeat(op string) {
	l.t.Helper()
	Eventually(l.t, "a call with "+op, func() bool { return l.Count(op) > 0 })
	l.mu.Lock()
	args := l.seen[op][0]
	l.mu.Unlock()
	Must(l.t, l.direct.Do(l.t.Context(), args...).Err())
}

// operations returns the names of the operations in a script call, after "".
func operations(args []any) []string {
	ops := []string{""}
	for i := wire.HeadLen; i < len(args); i += 2 + args[i+1].(int) {
		switch name, count := args[i].(string), args[i+1].(int); name {
		case "acquire_each":
			ops = append(ops, slices.Repeat([]string{"acquire"}, (count-4)/3)...)
		case "extend_each":
			ops = append(ops, slices.Repeat([]string{"extend"}, count/3)...)
		case "acquire_wanted":
			ops = append(ops, "acquire")
		case "release_each":
			ops = append(ops, slices.Repeat([]string{"release"}, count/2)...)
		default:
			ops = append(ops, name)
		}
	}
	return ops
}

// ProcessHook implements [redis.Hook].
func (l *Link) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if name := cmd.Name(); name != "evalsha" && name != "eval" {
			return next(ctx, cmd)
		}
		ops := operations(cmd.Args())
		l.mu.Lock()
		l.calls++
		dropped, gates := l.cut && slices.Contains(ops, l.drop), l.gates
		l.mu.Unlock()
		if dropped {
			return errCut
		}
		if twice := pass(gates, ops, false); twice {
			_ = l.direct.Do(ctx, cmd.Args()...)
		}
		if err := next(ctx, cmd); err != nil {
			return err
		}
		l.mu.Lock()
		for _, op := range ops {
			l.seen[op] = append(l.seen[op], cmd.Args())
		}
		l.mu.Unlock()
		pass(gates, ops, true)
		return nil
	}
}

func pass(gates []*Gate, ops []string, replies bool) (twice bool) {
	for _, g := range gates {
		if g.replies == replies && slices.Contains(ops, g.op) {
			g.arrive()
			<-g.open
			twice = twice || g.twice.Load()
		}
	}
	return twice
}

// DialHook implements [redis.Hook].
func (l *Link) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessPipelineHook implements [redis.Hook].
func (l *Link) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
