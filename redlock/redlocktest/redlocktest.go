// Package redlocktest serves your own tests. [Start] runs a group of masters,
// and [NewLease] makes a lease with no server at all.
//
// The masters are redis-server processes (6.2 or newer, or Valkey) on free
// loopback ports. The variable REDIS_SERVER picks the program. Where none is
// installed, they are embedded in the calling process.
//
// A master that restarts votes again as soon as a client has copied the locks to
// it from the others. If most masters restart at once, they sit out for the
// clients' max TTL, so give such a test a short one with redlock.WithMaxTTL.
package redlocktest

import (
	"fmt"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/quorum"
)

// TB is the part of testing.TB that this package needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatal(args ...any)
	Error(args ...any)
}

// A Group is a set of independent masters, numbered from 0. It is safe for
// concurrent use.
type Group struct {
	servers testbed.Group
	binary  string
}

// Start runs n masters until the test ends. It fails the test if it cannot.
func Start(tb TB, n int) *Group {
	tb.Helper()
	g, err := New(n)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := g.Close(); err != nil {
			tb.Error(err)
		}
	})
	return g
}

// New runs n masters until [Group.Close]. It serves where there is no test,
// such as in TestMain or an example.
func New(n int) (*Group, error) {
	if n < 1 || n > quorum.MaxVoters {
		return nil, fmt.Errorf("redlocktest: a group has 1 to %d masters, not %d", quorum.MaxVoters, n)
	}
	servers, binary, err := testbed.StartLocal(n, 0)
	if err != nil {
		return nil, fmt.Errorf("redlocktest: %w", err)
	}
	return &Group{servers: servers, binary: binary}, nil
}

// Addrs returns the masters' addresses, for redlock.Open. A master keeps its
// address when it restarts.
func (g *Group) Addrs() []string { return g.servers.Addrs() }

// Binary returns the path of the program that the masters run, or "" if they
// are embedded.
func (g *Group) Binary() string { return g.binary }

// Kill ends master i without warning.
func (g *Group) Kill(i int) error { return g.servers[i].Kill() }

// Restart kills master i if it is running, starts it empty, and returns once
// it answers.
func (g *Group) Restart(i int) error {
	if err := g.servers[i].Wipe(); err != nil {
		return err
	}
	return g.servers[i].Start()
}

// Pause freezes master i: requests pile up and run at [Group.Resume].
// On Windows only embedded masters can be paused.
func (g *Group) Pause(i int) error { return g.servers[i].Pause() }

// Resume lets a paused master go on.
func (g *Group) Resume(i int) error { return g.servers[i].Resume() }

// Close ends the masters and deletes their files. It is harmless twice.
func (g *Group) Close() error { return g.servers.Close() }
