// Package peer puts every lock that the benchmark compares behind one interface.
package peer

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/redfence/redfence/bench/internal/rig"
	"github.com/redfence/redfence/redlock"
)

// The names of the peers.
const (
	Redfence      = "redfence"
	RedfenceFsync = "redfence-fsync"
	Redsync       = "redsync"
	RedsyncTuned  = "redsync-tuned"
	RedsyncRetry  = "redsync-retry"
	Etcd          = "etcd"
	Redislock     = "redislock"
	Rueidislock   = "rueidislock"
	Ceiling       = "ceiling"
)

// A Peer is one lock with one choice of settings.
type Peer struct {
	Name    string
	About   string
	Servers rig.Kind
	// Sends lists the Redis commands that the peer's client sends. A server's
	// statistics do not tell them from those that scripts run.
	Sends []string
	Open  func(Config) (Client, error)
}

// All returns the peers, in the order of the tables.
func All() []Peer {
	scripts, setAndScripts := []string{"eval", "evalsha"}, []string{"set", "eval", "evalsha"}
	return []Peer{
		{Redfence, "`Open`, `Acquire` and `Release` with default options.", rig.Masters, scripts, openRedfence},
		{RedfenceFsync, "Redfence with `WithTrustedPersistence`.", rig.SyncedMasters, scripts, openTrustingRedfence},
		{Redsync, "redsync and go-redis with their defaults. No tokens.", rig.Masters, setAndScripts, openRedsync},
		{RedsyncTuned, "redsync with `WithFailFast`, a retry after 1 to 10 ms for as long as the caller waits, `ContextTimeoutEnabled`, `MaxRetries: -1`, `DialerRetries: 1` and a pool of 64.", rig.Masters, setAndScripts, openTunedRedsync},
		{RedsyncRetry, "The same without `WithFailFast`, which can leave keys behind when a name is used again.", rig.Masters, setAndScripts, openRetryingRedsync},
		{Etcd, "`concurrency.Mutex`, one session for each client. It rests on consensus, and has tokens and a queue.", rig.Etcd, nil, openEtcd},
		{Redislock, "bsm/redislock with the retry and the go-redis settings of redsync-tuned. No tokens.", rig.OneMaster, scripts, openRedislock},
		{Rueidislock, "rueidislock with `KeyMajority: 1`, `NoLoopTracking` and 1 s for each call. It always renews. No tokens.", rig.OneMaster, scripts, openRueidislock},
		{Ceiling, "Not a lock: bare `SET NX` and `DEL`, pipelined through go-redis, returning at a majority.", rig.Masters, []string{"set", "del"}, openCeiling},
	}
}

// Config says how to open a client.
type Config struct {
	Addrs  []string
	Prefix string // goes before every key
	// TTL is the length of a lease, and Redfence's max TTL. Zero leaves the
	// library's default.
	TTL   time.Duration
	Renew bool // keep each lease until it is released

	// For Redfence alone.
	Observer redlock.Observer `json:"-"`
	Shared   bool
	Permits  int
}

// ttl is for the libraries that have no default. They get Redfence's.
func (c Config) ttl() time.Duration { return cmp.Or(c.TTL, 10*time.Second) }

// A Client is what one process would share among its goroutines.
type Client interface {
	// Acquire waits for the lock, until ctx ends or the library gives up. The
	// lease outlives ctx.
	Acquire(ctx context.Context, name string) (Lease, error)
	Close() error
}

// A Lease is one grant.
type Lease interface {
	// Valid reports whether the library still tells its caller that it holds
	// the lock. It asks no server.
	Valid() bool
	Release(ctx context.Context) error
}

// shortRetry is the pause of the peers that are tuned to poll.
func shortRetry() time.Duration { return time.Millisecond + rand.N(9*time.Millisecond) }
