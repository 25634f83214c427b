package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below every system's ephemeral range, so that no outgoing
// connection takes the port of a server that is down.
const (
	firstPort = 12000
	portCount = 20000
)

// A Port is a free TCP port on loopback. Until it is closed, no test bed in
// any process picks it again, even while nothing listens on it.
type Port struct {
	Number int
	claim  net.PacketConn // the UDP port of the same number; nil if the caller chose it
}

// ReservePort finds a free port.
func ReservePort() (*Port, error) {
	var err error
	for range 100 {
		p := &Port{Number: firstPort + rand.IntN(portCount)}
		if p.claim, err = net.ListenPacket("udp", p.Addr()); err != nil {
			continue
		}
		var l net.Listener
		if l, err = net.Listen("tcp", p.Addr()); err == nil {
			return p, l.Close()
		}
		_ = p.Close()
	}
	return nil, fmt.Errorf("no free loopback port: %w", err)
}

// takePort returns the port with a number, which must be free, or for zero reserves any.
func takePort(number int) (*Port, error) {
	if number == 0 {
		return ReservePort()
	}
	// A server that is there already would answer in place of ours.
	p := &Port{Number: number}
	l, err := net.Listen("tcp", p.Addr())
	if err != nil {
		return nil, err
	}
	return p, l.Close()
}

// Addr returns the port as host:port.
func (p *Port) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Number)) }

// Close gives the port up. It is harmless twice.
func (p *Port) Close() error {
	if p.claim == nil {
		return nil
	}
	if err := p.claim.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
