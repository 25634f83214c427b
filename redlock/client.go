package redlock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/quorum"
)

// A Client takes locks on one group of masters. It is safe for concurrent use,
// and fastest when a whole program shares one.
type Client struct {
	config  *config
	owner   string // the default label
	group   *group
	waiters *waiters
	leases  *leases
	owned   []redis.UniversalClient // opened by us, so closed by us

	mu        sync.RWMutex // orders the start of a call and Close
	calls     sync.WaitGroup
	closing   chan struct{}
	closeOnce func() error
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
	addrs := make([]string, len(endpoints))
	for i, e := range endpoints {
		addrs[i] = e.Name
	}
	if err := checkAddrs(addrs); err != nil {
		return nil, err
	}
	clients := make([]redis.UniversalClient, len(endpoints))
	for i, e := range endpoints {
		clients[i] = e.NewClient(endpoint.Config{Timeout: config.nodeTimeout, TLS: config.tls})
	}
	c, err := newClient(config, clients, addrs)
	if err != nil {
		return nil, errors.Join(err, closeAll(clients))
	}
	c.owned = clients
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
	addrs := make([]string, len(masters))
	for i, m := range masters {
		addrs[i] = fmt.Sprintf("master %d", i+1)
		switch m := m.(type) {
		case nil:
			return nil, configError("%s is nil", addrs[i])
		case *redis.Ring:
			return nil, configError("%s is a Ring, which moves keys between servers: pass each server as a master", addrs[i])
		case *redis.Client:
			if m == nil {
				return nil, configError("%s is nil", addrs[i])
			}
			if addr := m.Options().Addr; addr != "FailoverClient" { // go-redis's name for every Sentinel group
				addrs[i] = addr
			}
		}
	}
	if err := checkAddrs(addrs); err != nil {
		return nil, err
	}
	return newClient(config, masters, addrs)
}

func checkAddrs(addrs []string) error {
	if len(addrs) == 0 || len(addrs) > quorum.MaxVoters {
		return configError("the list has %d masters; it needs 1 to %d", len(addrs), quorum.MaxVoters)
	}
	for i, addr := range addrs {
		if slices.Contains(addrs[:i], addr) {
			return configError("the list of masters names the same server twice: %s", addr)
		}
	}
	return nil
}

var hashTag = regexp.MustCompile(`^[^{]*\{[^}]+\}`)

func newClient(config *config, clients []redis.UniversalClient, addrs []string) (*Client, error) {
	for i, client := range clients {
		if _, ok := client.(*redis.ClusterClient); ok && !hashTag.MatchString(config.prefix) {
			return nil, configError(`%s is a Redis Cluster, where all keys must share a slot: `+
				`use WithPrefix (--prefix) with a hash tag, such as "{locks}"`, addrs[i])
		}
	}
	host, _ := os.Hostname() // only a label
	c := &Client{
		config:  config,
		owner:   strings.TrimPrefix(fmt.Sprintf("%s:%d", host, os.Getpid()), ":"),
		leases:  newLeases(config.clock),
		closing: make(chan struct{}),
	}
	c.group = newGroup(config, clients, addrs, c.closing)
	c.waiters = newWaiters(c.group)
	c.closeOnce = sync.OnceValue(c.close)
	return c, nil
}

// Close ends the client's waits with [ErrClosed], ends its leases' contexts and
// releases them. It waits up to two node timeouts for the masters to clean up,
// and joins the client's goroutines. It is harmless twice.
func (c *Client) Close() error { return c.closeOnce() }

func (c *Client) close() error {
	c.mu.Lock()
	close(c.closing)
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 2*c.config.nodeTimeout)
	defer cancel()

	c.calls.Wait()
	c.leases.close()
	c.group.stop(ctx)

	// Only closing a connection ends a read that hangs. But go-redis prints a
	// line if one is closed just as its reply arrives, so those get a moment.
	disconnect := sync.OnceValue(func() error { return closeAll(c.owned) })
	defer time.AfterFunc(100*time.Millisecond, func() { _ = disconnect() }).Stop()
	c.group.wait()
	return disconnect()
}

// begin admits a call, which must end with c.calls.Done.
func (c *Client) begin(ctx context.Context) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	select {
	case <-c.closing:
		return ErrClosed
	default:
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.calls.Add(1)
	return nil
}

func closeAll(clients []redis.UniversalClient) error {
	var errs []error
	for _, client := range clients {
		errs = append(errs, client.Close())
	}
	return errors.Join(errs...)
}
