// Package testbed runs Redis servers that can be killed, paused and restarted.
// The tests, the demo, the chaos suite and the benchmark all use it.
package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sync/errgroup"
)

// A Server is one master at an address that never changes. Its methods are
// safe for concurrent use, and harmless where the server is already in the
// state that they ask for.
type Server interface {
	Addr() string
	// Start runs the server with the data it has stored, and returns once it answers.
	Start() error
	// Kill ends the server without warning.
	Kill() error
	// Wipe kills the server and deletes the data it has stored.
	Wipe() error
	// Pause freezes the server. Requests pile up and run at Resume.
	Pause() error
	Resume() error
	// Close kills the server and frees all that it used.
	Close() error
}

// A Group is a set of running servers.
type Group []Server

// StartGroup makes n servers and starts them. If one fails, none is left.
func StartGroup(n int, create func(i int) (Server, error)) (Group, error) {
	g := make(Group, n)
	var starts errgroup.Group
	for i := range g {
		starts.Go(func() error {
			s, err := create(i)
			if err != nil {
				return err
			}
			g[i] = s
			return s.Start()
		})
	}
	if err := starts.Wait(); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// StartProcesses starts n redis-server processes with the same settings.
func StartProcesses(n int, config Config) (Group, error) {
	return StartGroup(n, func(int) (Server, error) { return NewProcess(config) })
}

// StartLocal starts n processes of the program that it returns or, where none
// is installed, embedded servers. Their ports count up from first, unless that is zero.
func StartLocal(n, first int) (g Group, binary string, err error) {
	if binary, err = FindBinary(); err != nil && !errors.Is(err, ErrNoBinary) {
		return nil, "", fmt.Errorf("REDIS_SERVER: %w", err)
	}
	g, err = StartGroup(n, func(i int) (Server, error) {
		port := 0
		if first != 0 {
			port = first + i
		}
		if binary == "" {
			return NewEmbedded(port)
		}
		return NewProcess(Config{Port: port})
	})
	return g, binary, err
}

// Addrs returns each server's host:port.
func (g Group) Addrs() []string {
	addrs := make([]string, len(g))
	for i, s := range g {
		addrs[i] = s.Addr()
	}
	return addrs
}

// Close closes every server.
func (g Group) Close() error {
	var errs []error
	for _, s := range g {
		if s != nil {
			errs = append(errs, s.Close())
		}
	}
	return errors.Join(errs...)
}

// ErrNoBinary means that no server is installed and REDIS_SERVER names none.
var ErrNoBinary = errors.New("neither redis-server nor valkey-server is on PATH, and REDIS_SERVER is not set")

// FindBinary returns the program that REDIS_SERVER names, or else the
// redis-server or valkey-server on PATH.
func FindBinary() (string, error) {
	if name := os.Getenv("REDIS_SERVER"); name != "" {
		return exec.LookPath(name)
	}
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoBinary
}
