package network

import (
	"net"
	"sync/atomic"
)

// A flow is one connection through a link.
type flow struct {
	link              *link
	client            *net.TCPConn
	master            net.Conn
	forgotten, resets atomic.Bool
}

// Where each direction of a flow ends.
type (
	requests struct{ *flow }
	replies  struct{ *flow }
)

func (r requests) Write(data []byte) (int, error) {
	if !r.forgotten.Load() {
		return r.master.Write(data)
	}
	if r.resets.Load() {
		_, _ = r.client.SetLinger(0), r.client.Close()
	}
	return len(data), nil
}

func (r requests) Close() error {
	r.link.mu.Lock()
	delete(r.link.flows, r.flow)
	r.link.mu.Unlock()
	if r.forgotten.Load() {
		_ = r.client.Close()
	}
	return r.master.Close()
}

func (r replies) Write(data []byte) (int, error) {
	if r.forgotten.Load() {
		return len(data), nil
	}
	return r.client.Write(data)
}

// Close does not pass a forgotten flow, any more than data does.
func (r replies) Close() error {
	if r.forgotten.Load() {
		return nil
	}
	return r.client.Close()
}
