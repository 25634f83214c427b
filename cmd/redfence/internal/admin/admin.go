// Package admin does an operator's work on the masters, where that needs more
// than package redlock offers: it lists locks, breaks one, and changes the group.
package admin

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/protocol"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/redlock"
)

// Settings are the client options that an operator's work depends on.
type Settings struct {
	Prefix           string
	MaxTTL           time.Duration
	NodeTimeout      time.Duration
	DriftFactor      float64
	TrustPersistence bool
	Format1          bool
	TLS              *tls.Config
}

func (s Settings) config() driver.Config {
	return driver.Config{
		Config:      protocol.Config{Prefix: s.Prefix, MaxTTL: s.MaxTTL, DriftFactor: s.DriftFactor, Format1: s.Format1},
		NodeTimeout: s.NodeTimeout, TrustPersistence: s.TrustPersistence, TLS: s.TLS,
	}
}

// Parse reads a list of masters.
func Parse(addrs []string) ([]endpoint.Endpoint, error) {
	endpoints, err := endpoint.ParseAll(addrs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", redlock.ErrConfig, err)
	}
	return endpoints, nil
}

// A Group is an operator's client of a group.
type Group struct{ driver *driver.Driver }

// Open returns the group of the given masters, without contacting them.
func Open(addrs []string, settings Settings) (*Group, error) {
	endpoints, err := Parse(addrs)
	if err != nil {
		return nil, err
	}
	return &Group{driver.Open(endpoints, settings.config())}, nil
}

// Close closes the connections.
func (g *Group) Close() { _ = g.driver.Close() } // the work is done

// Break frees a name, or only the holder with a token other than zero, and returns
// the holders whose keys it deleted. If another program's keys or another holder
// are in the way it deletes nothing, and returns [redlock.ErrHeld].
func (g *Group) Break(ctx context.Context, name string, token fencing.Token) (broken []redlock.Holder, _ error) {
	if err := protocol.CheckName(name); err != nil {
		return nil, err
	}
	b, err := driver.Run(ctx, g.driver, func(c *protocol.Client, caller protocol.Caller) *protocol.Break { return c.Break(name, token, caller) })
	if err != nil {
		return nil, err
	}
	for _, h := range b.Broken {
		broken = append(broken, redlock.Holder(h.Description))
	}
	return broken, nil
}

// Upgrade moves the group to format 2.
func (g *Group) Upgrade(ctx context.Context) (*protocol.Upgrade, error) {
	return driver.Run(ctx, g.driver, (*protocol.Client).Upgrade)
}

// ForceAdmit ends every sit-out, and reports whether it cut one short.
func (g *Group) ForceAdmit(ctx context.Context) (forced bool, _ error) {
	s, err := driver.Run(ctx, g.driver, func(c *protocol.Client, caller protocol.Caller) *protocol.Status { return c.Start(true, caller) })
	return s != nil && s.Forced, err
}
