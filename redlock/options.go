package redlock

import (
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/redfence/redfence/clock"
)

const (
	defaultMaxTTL      = 60 * time.Second
	defaultNodeTimeout = time.Second
	defaultDriftFactor = 0.01

	longestMaxTTL = 365 * 24 * time.Hour
)

// An Option configures a [Client].
type Option struct{ apply func(*config) }

type config struct {
	prefix           string
	maxTTL           time.Duration
	nodeTimeout      time.Duration
	driftFactor      float64
	strictColdStart  bool
	trustPersistence bool
	tls              *tls.Config
	logger           *slog.Logger
	observer         Observer
	clock            clock.Clock
}

// WithMaxTTL sets the longest TTL that the client accepts; the default is 60 s.
// A master that restarts sits out for this long. Give every client of a group
// the same value.
func WithMaxTTL(d time.Duration) Option { return Option{func(c *config) { c.maxTTL = d }} }

// WithPrefix puts prefix before every key. With none, the default, a lock's
// key is its name, so other Redlock libraries exclude us and we them. A Redis
// Cluster needs a prefix with a hash tag, such as "{locks}".
func WithPrefix(prefix string) Option { return Option{func(c *config) { c.prefix = prefix }} }

// WithNodeTimeout sets how long a master has to answer, connecting included,
// before it is skipped. The default is 1 s.
func WithNodeTimeout(d time.Duration) Option { return Option{func(c *config) { c.nodeTimeout = d }} }

// WithDriftFactor sets how far the rates of any two clocks may differ. Each
// lease is shortened by that share of its TTL, and 2 ms. The default is 0.01.
func WithDriftFactor(factor float64) Option {
	return Option{func(c *config) { c.driftFactor = factor }}
}

// WithStrictColdStart makes even a new group wait for one max TTL before its
// first lock. Without it, masters that remember no grant are taken for new and
// vote at once, so a new client may overlap a lease granted before they all
// lost their data. It helps only if every client sets it.
func WithStrictColdStart() Option { return Option{func(c *config) { c.strictColdStart = true }} }

// WithTrustedPersistence lets a master that restarts with its data vote at
// once, and spares the client the INFO command. It assumes that every master
// runs with appendfsync always, and that none ever restarts from older data,
// such as a backup or a promoted replica.
func WithTrustedPersistence() Option { return Option{func(c *config) { c.trustPersistence = true }} }

// WithTLS sets a private CA or a client certificate for the masters that
// [Open] is given as rediss:// URLs, and turns TLS on for those given as
// host:port. It has no effect on [New].
func WithTLS(tlsConfig *tls.Config) Option { return Option{func(c *config) { c.tls = tlsConfig }} }

// WithLogger logs lost leases, and masters that fail, sit out or return.
// By default nothing is logged.
func WithLogger(logger *slog.Logger) Option { return Option{func(c *config) { c.logger = logger }} }

// WithObserver reports events to o, for metrics.
func WithObserver(o Observer) Option { return Option{func(c *config) { c.observer = o }} }

// WithClock sets the clock that times leases, so that a test can skew it.
func WithClock(source clock.Clock) Option { return Option{func(c *config) { c.clock = source }} }

func newConfig(opts []Option) (*config, error) {
	c := &config{maxTTL: defaultMaxTTL, nodeTimeout: defaultNodeTimeout, driftFactor: defaultDriftFactor}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(c)
		}
	}
	if c.logger == nil {
		c.logger = slog.New(slog.DiscardHandler)
	}
	if c.clock == nil {
		c.clock = clock.System{}
	}
	switch {
	case !(c.driftFactor >= 0 && c.driftFactor < 1): // NaN too
		return nil, configError("the drift factor is %v; it must be at least 0 and below 1", c.driftFactor)
	case c.maxTTL > longestMaxTTL:
		return nil, configError("the max TTL is %v; the limit is a year", c.maxTTL)
	case c.tooShort(c.maxTTL):
		return nil, configError("the max TTL is %v, which leaves no time once clock drift is allowed for", c.maxTTL)
	case c.nodeTimeout <= 0 || c.nodeTimeout > time.Hour:
		return nil, configError("the node timeout is %v; it must be positive and at most an hour", c.nodeTimeout)
	case len(c.prefix) > maxTextLen:
		return nil, configError("the key prefix has %d bytes; the limit is %d", len(c.prefix), maxTextLen)
	}
	return c, nil
}

func (c *config) tooShort(ttl time.Duration) bool {
	return ttl <= 0 || clock.Validity(ttl.Truncate(time.Millisecond), c.driftFactor) <= 0
}

// checkTTL returns ttl in whole milliseconds, as the masters count it.
func (c *config) checkTTL(ttl time.Duration) (time.Duration, error) {
	switch {
	case ttl > c.maxTTL:
		return 0, configError("the TTL of %v is above the max TTL of %v: renew a shorter lease instead (Do, WithAutoRenew), "+
			"or raise WithMaxTTL (--max-ttl) on every client, which makes a restarted master sit out for that long", ttl, c.maxTTL)
	case c.tooShort(ttl):
		return 0, configError("the TTL is %v, which leaves no time once clock drift is allowed for", ttl)
	}
	return ttl.Truncate(time.Millisecond), nil
}
