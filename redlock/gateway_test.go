package redlock_test

import (
	"bytes"
	"net"
	"sync"
	"testing"

	"github.com/redfence/redfence/internal/testkit/locktest"
)

// A fate is what a gateway does with a flow's next packet.
type fate int

const (
	carried    fate = iota
	dropped         // and all after it, in both directions
	resetEarly      // in place of the next request
	resetLate       // in place of the next reply, once the master has run the request
)

// A gateway stands between clients and one master, as a NAT or a load balancer does.
type gateway struct {
	addr string

	mu     sync.Mutex
	target string
	flows  []*flow
	forged []byte // the reply to every script, unless it is nil
}

type flow struct {
	near, far net.Conn
	fate      fate
}

func newGateway(t *testing.T, target string) *gateway {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	g := &gateway{addr: listener.Addr().String(), target: target}
	var accepting, carrying sync.WaitGroup
	accepting.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			g.mu.Lock()
			if far, err := net.Dial("tcp", g.target); err != nil {
				_ = near.Close()
			} else {
				f := &flow{near: near, far: far}
				g.flows = append(g.flows, f)
				carrying.Go(func() { g.carry(f, near, far, resetEarly) })
				carrying.Go(func() { g.carry(f, far, near, resetLate) })
			}
			g.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		must(t, listener.Close())
		accepting.Wait()
		for _, f := range g.flows {
			f.close()
		}
		carrying.Wait()
	})
	return g
}

func (f *flow) close() { _, _ = f.near.Close(), f.far.Close() }

func (g *gateway) carry(f *flow, from, to net.Conn, resets fate) {
	defer f.close()
	packet := make([]byte, 1<<16)
	for n, err := from.Read(packet); err == nil; n, err = from.Read(packet) {
		g.mu.Lock()
		fate, forged := f.fate, g.forged
		g.mu.Unlock()
		switch {
		case fate == resets:
			_ = f.near.(*net.TCPConn).SetLinger(0)
			return
		case fate == dropped:
		case forged != nil && from == f.near && (bytes.Contains(packet[:n], []byte("evalsha")) || bytes.Contains(packet[:n], []byte("subscribe"))):
			_, _ = from.Write(forged)
		default:
			_, _ = to.Write(packet[:n])
		}
	}
}

func (g *gateway) change(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

type gateways []*gateway

func newGateways(t *testing.T, bed *locktest.Bed) (gs gateways) {
	for _, addr := range bed.Addrs() {
		gs = append(gs, newGateway(t, addr))
	}
	return gs
}

func (gs gateways) addrs() (addrs []string) {
	for _, g := range gs {
		addrs = append(addrs, g.addr)
	}
	return addrs
}

// doom gives every open flow a fate. New ones are carried.
func (gs gateways) doom(fate fate) {
	for _, g := range gs {
		g.change(func() {
			for _, f := range g.flows {
				f.fate = fate
			}
		})
	}
}
