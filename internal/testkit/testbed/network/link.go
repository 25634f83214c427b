package network

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/stream"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

// A link accepts connections itself and has Toxiproxy carry them, because a
// proxy cannot change its upstream without closing those that are open.
type link struct {
	port   *testbed.Port
	api    *toxiproxy.ApiServer
	toxics *toxiproxy.ToxicCollection
	master atomic.Pointer[string]

	setting   sync.Mutex // held while the listener starts or stops
	listener  net.Listener
	accepting sync.WaitGroup

	mu        sync.Mutex
	condition Condition
	changed   chan struct{} // closed when condition is replaced
	flows     map[*flow]bool
}

func newLink(api *toxiproxy.ApiServer, master string) (*link, error) {
	port, err := testbed.ReservePort()
	if err != nil {
		return nil, err
	}
	l := &link{
		port: port, api: api, toxics: toxiproxy.NewProxy(api, port.Addr(), port.Addr(), master).Toxics,
		changed: make(chan struct{}), flows: make(map[*flow]bool),
	}
	l.master.Store(&master)
	for _, stream := range []string{"upstream", "downstream"} {
		added, err := l.toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":%q,"stream":%q}`, toxicType, stream)))
		if err != nil {
			return nil, errors.Join(err, port.Close())
		}
		*added.Toxic.(*toxic) = toxic{link: l, replies: stream == "downstream"}
	}
	if err := l.listen(); err != nil {
		return nil, errors.Join(err, port.Close())
	}
	return l, nil
}

func (l *link) listen() error {
	listener, err := net.Listen("tcp", l.port.Addr())
	if err != nil {
		return err
	}
	l.listener = listener
	l.accepting.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			l.carry(client.(*net.TCPConn))
		}
	})
	return nil
}

func (l *link) carry(client *net.TCPConn) {
	master, err := net.Dial("tcp", *l.master.Load())
	if err != nil {
		_ = client.Close()
		return
	}
	f := &flow{link: l, client: client, master: master}
	l.mu.Lock()
	l.flows[f] = true
	l.mu.Unlock()
	name := client.RemoteAddr().String()
	l.toxics.StartLink(l.api, name+"upstream", client, requests{f}, stream.Upstream)
	l.toxics.StartLink(l.api, name+"downstream", master, replies{f}, stream.Downstream)
}

func (l *link) stop() {
	_ = l.listener.Close() // it may be closed already
	l.accepting.Wait()
	l.eachFlow(func(f *flow) { _, _ = f.client.Close(), f.master.Close() })
}

func (l *link) forget(reset bool) {
	l.eachFlow(func(f *flow) {
		f.resets.Store(reset)
		f.forgotten.Store(true)
	})
}

func (l *link) eachFlow(do func(*flow)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := range l.flows {
		do(f)
	}
}

func (l *link) set(c Condition) error {
	l.setting.Lock()
	defer l.setting.Unlock()
	l.mu.Lock()
	was := l.condition
	close(l.changed)
	l.condition, l.changed = c, make(chan struct{})
	l.mu.Unlock()

	switch {
	case c.Refused:
		l.stop()
	case was.Refused:
		return l.listen()
	}
	return nil
}

func (l *link) state() (Condition, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.condition, l.changed
}
