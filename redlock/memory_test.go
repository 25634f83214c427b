package redlock_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// A bubble is three in-memory masters inside synctest, where a test can say to
// the nanosecond when something has to happen, and a minute takes no time.
type bubble struct {
	t *testing.T

	mu      sync.Mutex
	vm      *master.VM
	masters [3]master.Master
	pipes   []*pipe
	thawed  chan struct{} // nil unless the masters are frozen
	delay   time.Duration // of each reply
	refuses bool          // new connections
	calls   []scriptCall  // on the first master
}

type scriptCall struct {
	at   time.Time
	args []any
}

// A pipe is the master's end of a connection.
type pipe struct {
	master  int
	replies chan []byte
	channel string
	silent  bool
	frozen  bool // its client is, so the master takes it for a listener
}

func inBubble(t *testing.T, test func(*testing.T, *bubble)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		vm, err := master.NewVM(wire.Script)
		must(t, err)
		b := &bubble{t: t, vm: vm}
		for i := range b.masters {
			m := &b.masters[i]
			m.Now, m.PageSize = time.Now().UnixMicro(), 100
			m.Start(uint64(100*(i+1)), master.Snapshot{})
			m.Publish = func(channel, message string) (heard bool) {
				for _, p := range b.pipes {
					if p.master == i && p.channel == channel && !p.silent {
						if heard = true; !p.frozen {
							p.replies <- encode(nil, []any{"message", channel, message})
						}
					}
				}
				return heard
			}
		}
		test(t, b)
	})
}

// open returns a client that has heard every master vote.
func (b *bubble) open() *redlock.Client {
	var masters []redis.UniversalClient
	for i := range b.masters {
		client := redis.NewClient(&redis.Options{
			Addr: strconv.Itoa(i), Protocol: 2, DisableIdentity: true, DialerRetries: 1,
			MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled, EndpointType: maintnotifications.EndpointTypeNone},
			Dialer:                   func(context.Context, string, string) (net.Conn, error) { return b.dial(i), nil },
		})
		b.t.Cleanup(func() { must(b.t, client.Close()) })
		masters = append(masters, client)
	}
	c, err := redlock.New(masters)
	must(b.t, err)
	b.t.Cleanup(func() {
		b.thaw()
		must(b.t, c.Close())
	})
	must(b.t, take(b.t, c, "warm-up").Release(b.t.Context()))
	synctest.Wait()
	return c
}

func (b *bubble) change(change func()) {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *bubble) freeze() { b.change(func() { b.thawed = make(chan struct{}) }) }

func (b *bubble) thaw() {
	b.change(func() {
		if b.thawed != nil {
			close(b.thawed)
			b.thawed = nil
		}
	})
}

// silence makes the open connections that match carry nothing more.
func (b *bubble) silence(match func(*pipe) bool) {
	b.change(func() {
		for _, p := range b.pipes {
			p.silent = p.silent || match(p)
		}
	})
}

// holding returns how many masters have the lock.
func (b *bubble) holding() (n int) {
	b.change(func() {
		for i := range b.masters {
			if b.masters[i].Now = time.Now().UnixMicro(); slices.Contains(b.masters[i].Keys(), name) {
				n++
			}
		}
	})
	return n
}

func (b *bubble) dial(i int) net.Conn {
	near, far := net.Pipe()
	p := &pipe{master: i, replies: make(chan []byte, 100)}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.refuses {
		_ = far.Close()
		return near
	}
	b.pipes = append(b.pipes, p)
	go func() {
		for reply := range p.replies {
			_, _ = far.Write(reply)
		}
	}()
	go func() {
		for r := bufio.NewReader(far); ; {
			args, err := readCommand(r)
			if err != nil {
				break
			}
			b.serve(p, args)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		p.silent = true
		close(p.replies)
	}()
	return near
}

func (b *bubble) serve(p *pipe, args []any) {
	b.mu.Lock()
	if thawed := b.thawed; thawed != nil {
		b.mu.Unlock()
		<-thawed
		b.mu.Lock()
	}
	if p.silent || p.frozen {
		b.mu.Unlock()
		return
	}
	var reply any = master.ServerError("ERR unknown command")
	switch args[0] {
	case "subscribe":
		p.channel, reply = args[1].(string), []any{"subscribe", args[1], int64(1)}
	case "evalsha":
		m := &b.masters[p.master]
		m.Now = time.Now().UnixMicro()
		args[2], _ = strconv.Atoi(args[2].(string))
		var err error
		if reply, err = b.vm.Eval(m, args); err != nil {
			b.t.Error(err)
		}
		if p.master == 0 {
			b.calls = append(b.calls, scriptCall{time.Now(), args})
		}
	}
	delay := b.delay
	b.mu.Unlock()
	time.Sleep(delay)
	p.replies <- encode(nil, reply)
}

func readCommand(r *bufio.Reader) ([]any, error) {
	length := func() (int, error) {
		line, err := r.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	}
	count, err := length()
	args := make([]any, count)
	for i := range args {
		n, err := length()
		if err != nil {
			return nil, err
		}
		text := make([]byte, n+2)
		if _, err := io.ReadFull(r, text); err != nil {
			return nil, err
		}
		args[i] = string(text[:n])
	}
	return args, err
}

func encode(to []byte, reply any) []byte {
	switch reply := reply.(type) {
	case int64:
		return fmt.Appendf(to, ":%d\r\n", reply)
	case string:
		return fmt.Appendf(to, "$%d\r\n%s\r\n", len(reply), reply)
	case error:
		return fmt.Appendf(to, "-%s\r\n", reply)
	case []any:
		to = fmt.Appendf(to, "*%d\r\n", len(reply))
		for _, item := range reply {
			to = encode(to, item)
		}
		return to
	}
	return append(to, "$-1\r\n"...)
}
