// Package admin does an operator's work on the masters, where that needs more
// than the lock's own protocol: it lists locks, breaks one, and changes the group.
package admin

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/quorum"
	"github.com/redfence/redfence/redlock"
)

// Settings are the client options that an operator's work depends on.
type Settings struct {
	Prefix           string
	MaxTTL           time.Duration
	NodeTimeout      time.Duration
	DriftFactor      float64
	TrustPersistence bool
	TLS              *tls.Config
}

// A Master is a connection to one master.
type Master struct {
	Name   string // without a password
	Client redis.UniversalClient

	settings *Settings
}

// A Group is a connection to each master in a list.
type Group struct {
	Settings
	Masters []*Master
}

// Open returns the group of the given masters, without contacting them.
func Open(addrs []string, settings Settings) (*Group, error) {
	endpoints, err := endpoint.ParseAll(addrs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", redlock.ErrConfig, err)
	}
	g := &Group{Settings: settings}
	for _, e := range endpoints {
		client := e.NewClient(endpoint.Config{Timeout: settings.NodeTimeout, TLS: settings.TLS})
		g.Masters = append(g.Masters, &Master{Name: e.Name, Client: client, settings: &g.Settings})
	}
	return g, nil
}

// Names returns the masters' names.
func (g *Group) Names() []string { return names(g.Masters) }

// Close closes the connections.
func (g *Group) Close() {
	for _, m := range g.Masters {
		_ = m.Client.Close() // nothing is buffered
	}
}

//go:embed lua/*.lua
var luaFiles embed.FS

func loadScript(name string) *redis.Script {
	source, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return redis.NewScript(string(source))
}

// Run runs a script that answers a list of strings. Its one key is the state's,
// which in a Redis Cluster leads it to the node that has all of our keys.
func (m *Master) Run(ctx context.Context, script *redis.Script, args ...any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, m.settings.NodeTimeout)
	defer cancel()
	reply, err := script.Run(ctx, m.Client, []string{master.StateKey(m.settings.Prefix)}, args...).StringSlice()
	if err != nil {
		return nil, master.Explain(err, m.settings.NodeTimeout)
	}
	return reply, nil
}

// AskAll calls ask for every master at once, and waits for all.
func AskAll[T any](masters []*Master, ask func(*Master) (T, error)) ([]T, Failures) {
	answers, errs := make([]T, len(masters)), make([]error, len(masters))
	var calls sync.WaitGroup
	for i, m := range masters {
		calls.Go(func() { answers[i], errs[i] = ask(m) })
	}
	calls.Wait()
	var failures Failures
	for i, err := range errs {
		if err != nil {
			failures = append(failures, redlock.MasterError{Addr: masters[i].Name, Err: err})
		}
	}
	return answers, failures
}

// Failures are the masters that did not do what they were asked.
type Failures []redlock.MasterError

func (f Failures) String() string {
	causes := make([]string, len(f))
	for i, m := range f {
		causes[i] = fmt.Sprintf("%s: %v", m.Addr, m.Err)
	}
	return strings.Join(causes, "; ")
}

// needMajority returns an error unless a majority is left beside the failures.
func (g *Group) needMajority(failures Failures) error {
	if n := len(g.Masters); len(failures) >= quorum.Blocking(n) {
		return fmt.Errorf("%w: %d of %d masters are needed (%v)", redlock.ErrNoQuorum, quorum.Majority(n), n, failures)
	}
	return nil
}

var errMalformed = errors.New("sent a reply that is not from our script")
