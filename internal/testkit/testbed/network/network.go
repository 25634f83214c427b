// Package network puts a Toxiproxy proxy between each client and each master,
// so that every link can be slow, lossy or cut in its own way.
package network

import (
	"errors"
	"fmt"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// A Condition is the state of a link. The zero value is a healthy one.
type Condition struct {
	// Delay is added in each direction, so a round trip takes twice as much.
	// Each packet's delay varies by up to Jitter either way.
	Delay, Jitter time.Duration
	// Silent lets nothing through. As with TCP, what was sent meanwhile
	// arrives late, once the link is healed, even if its sender has given up.
	Silent bool
	// Refused breaks the open connections and refuses new ones.
	Refused bool
	// ReplyLoss is the chance that a connection breaks in place of a reply,
	// after the master has run the request.
	ReplyLoss float64
}

// A Network is the links between some clients and some masters. It is safe for
// concurrent use.
type Network struct {
	links [][]*link // by client, then master
}

// New starts a healthy link from each of the clients to each master's address.
func New(clients int, masters []string) (*Network, error) {
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	n := &Network{links: make([][]*link, clients)}
	for client := range n.links {
		for _, master := range masters {
			l, err := newLink(api, master)
			if err != nil {
				return nil, errors.Join(fmt.Errorf("proxy for %s: %w", master, err), n.Close())
			}
			n.links[client] = append(n.links[client], l)
		}
	}
	return n, nil
}

// Addrs returns the addresses at which a client finds the masters.
func (n *Network) Addrs(client int) []string {
	var addrs []string
	for _, l := range n.links[client] {
		addrs = append(addrs, l.port.Addr())
	}
	return addrs
}

// Set changes one link, for its open connections too.
func (n *Network) Set(client, master int, c Condition) error { return n.links[client][master].set(c) }

// SetAll changes every link.
func (n *Network) SetAll(c Condition) error {
	return n.each(func(l *link) error { return l.set(c) })
}

// Forget does to one link's open connections what a gateway does when it loses
// its table: nothing passes on them ever again. With reset, the client learns
// so when it next sends. New connections work.
func (n *Network) Forget(client, master int, reset bool) { n.links[client][master].forget(reset) }

// Route sends every client's new connections for a master to another server,
// as when a name moves. Open ones stay where they are.
func (n *Network) Route(master int, addr string) {
	for _, links := range n.links {
		links[master].master.Store(&addr)
	}
}

// Close breaks every connection and frees the ports.
func (n *Network) Close() error {
	return n.each(func(l *link) error { return errors.Join(l.set(Condition{Refused: true}), l.port.Close()) })
}

func (n *Network) each(do func(*link) error) error {
	var errs []error
	for _, links := range n.links {
		for _, l := range links {
			errs = append(errs, do(l))
		}
	}
	return errors.Join(errs...)
}
