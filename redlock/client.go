package redlock

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/quorum"
)

// A Client takes locks on one group of masters. It is safe for concurrent use,
// and fastest when a whole program shares one.
type Client struct {
	config  *config
	owner   string // the default label
	driver  *driver.Driver
	reports reports
	working sync.WaitGroup // the calls of Do
}

// Open returns a client for the given masters, without contacting them. Each
// is written in one of these forms; rediss in place of redis adds TLS.
//
//	host:port
//	redis://user:password@host:port/db
//	unix:///path/to/redis.sock
//	redis+sentinel://host:port?master_name=NAME&addr=host2:port
//	redis+cluster://host:port?addr=host2:port
func Open(masters []string, opts ...Option) (*Client, error) {
	config, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	endpoints, err := endpoint.ParseAll(masters)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	config.Addrs = endpoint.Names(endpoints)
	if err := config.checkMasters(slices.IndexFunc(endpoints, endpoint.Endpoint.IsCluster)); err != nil {
		return nil, err
	}
	c := newClient(config)
	c.driver = driver.Open(endpoints, config.Config)
	return c, nil
}

// New returns a client that reaches each master through one of the caller's
// go-redis clients. It never closes or changes them. Unlike those that [Open]
// makes, they print each failed dial through go-redis's logger. Each has to
// keep a read timeout, since [Client.Close] waits for its calls.
func New(masters []redis.UniversalClient, opts ...Option) (*Client, error) {
	config, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	addrs, cluster := make([]string, len(masters)), -1
	for i, m := range masters {
		addrs[i] = fmt.Sprintf("master %d", i+1)
		switch m := m.(type) {
		case nil:
			return nil, configError("%s is nil", addrs[i])
		case *redis.Ring:
			return nil, configError("%s is a Ring, which moves keys between servers: pass each server as a master", addrs[i])
		case *redis.ClusterClient:
			cluster = i
		case *redis.Client:
			if m == nil {
				return nil, configError("%s is nil", addrs[i])
			}
			if addr := m.Options().Addr; addr != "FailoverClient" { // go-redis's name for every Sentinel group
				addrs[i] = addr
			}
		}
	}
	config.Addrs = addrs
	if err := config.checkMasters(cluster); err != nil {
		return nil, err
	}
	c := newClient(config)
	c.driver = driver.New(masters, config.Config)
	return c, nil
}

var hashTag = regexp.MustCompile(`^[^{]*\{[^}]+\}`)

// checkMasters is given the index of a master that is a Redis Cluster, or -1.
func (c *config) checkMasters(cluster int) error {
	if len(c.Addrs) == 0 || len(c.Addrs) > quorum.MaxVoters {
		return configError("the list has %d masters; it needs 1 to %d", len(c.Addrs), quorum.MaxVoters)
	}
	for i, addr := range c.Addrs {
		if slices.Contains(c.Addrs[:i], addr) {
			return configError("the list of masters names the same server twice: %s", addr)
		}
	}
	if cluster >= 0 && !hashTag.MatchString(c.Prefix) {
		return configError(`%s is a Redis Cluster, where all keys must share a slot: `+
			`use WithPrefix (--prefix) with a hash tag, such as "{locks}"`, c.Addrs[cluster])
	}
	return nil
}

func newClient(config *config) *Client {
	host, _ := os.Hostname() // only a label
	c := &Client{config: config, owner: strings.TrimPrefix(fmt.Sprintf("%s:%d", host, os.Getpid()), ":")}
	c.reports.logger, c.reports.observer, c.reports.evicts = config.logger, config.observer, map[string]bool{}
	config.EveryCall, config.OnNote, config.OnAbandon = config.observer != nil, c.reports.master, c.reports.abandoned
	return c
}

// Shutdown is Close for a program that wants its work to end well. It takes no
// new work, ends the waits with [ErrClosed], and ends the leases' contexts. The
// leases stay valid, and are renewed, until each [Client.Do] has returned. It
// then releases them and closes the client.
//
// If ctx ends first it returns ctx's error, and the client closes as at Close.
func (c *Client) Shutdown(ctx context.Context) error {
	c.driver.Refuse()
	for _, l := range c.driver.Enter().Leases() {
		l.Holder.End(ErrClosed)
	}
	c.driver.Leave()

	closed := make(chan error, 1)
	go func() {
		c.working.Wait()
		closed <- c.Close()
	}()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		c.driver.Enter().Close() // no more renewals from here on
		c.driver.Leave()
		go func() { _ = c.Close() }()
		return ctx.Err()
	}
}

// Close ends the client's waits with [ErrClosed], ends its leases' contexts and
// releases them. It waits up to two node timeouts for the masters to clean up,
// and joins the client's goroutines. It is harmless twice.
//
// A lock whose [Client.Do] still runs its function is no longer renewed, but
// stays taken until the function returns or the lease runs out. Close waits up to
// a second for that, and then returns and finishes in the background.
// [Client.Shutdown] lets such a function end under a lease that is still renewed.
func (c *Client) Close() error {
	defer c.reports.flush()
	return c.driver.Close()
}
