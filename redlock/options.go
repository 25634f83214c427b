package redlock

import (
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/driver"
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
	driver.Config
	logger   *slog.Logger
	observer Observer
}

// WithMaxTTL sets the longest TTL that the client accepts; the default is 60 s.
// Locking stops for this long if most masters restart at once. Give every client
// of a group the same value.
func WithMaxTTL(d time.Duration) Option { return Option{func(c *config) { c.MaxTTL = d }} }

// WithPrefix puts prefix before every key. With none, the default, a lock's
// key is its name, so other Redlock libraries exclude us and we them. A Redis
// Cluster needs a prefix with a hash tag, such as "{locks}".
func WithPrefix(prefix string) Option { return Option{func(c *config) { c.Prefix = prefix }} }

// WithNodeTimeout sets how long a master has to answer, connecting included,
// before it is skipped. The default is 1 s.
func WithNodeTimeout(d time.Duration) Option { return Option{func(c *config) { c.NodeTimeout = d }} }

// WithDriftFactor sets how far the rates of any two clocks may differ. Each
// lease is shortened by that share of its TTL, and 2 ms. The default is 0.01.
func WithDriftFactor(factor float64) Option {
	return Option{func(c *config) { c.DriftFactor = factor }}
}

// WithStrictColdStart makes even a new group wait for one max TTL before its
// first lock. Without it, masters that remember no grant are taken for new and
// vote at once, so a new client may overlap a lease granted before they all
// lost their data. It helps only if every client sets it.
func WithStrictColdStart() Option { return Option{func(c *config) { c.StrictColdStart = true }} }

// WithFormat1 has a new group start in format 1, which clients of release 1 can
// use too. A restarted master then sits out, and locks cannot be shared, until
// an operator runs redfence upgrade. It changes nothing in a group that exists.
func WithFormat1() Option { return Option{func(c *config) { c.Format1 = true }} }

// WithTrustedPersistence lets a master that restarts with its data vote at
// once, and spares the client the INFO command. It assumes that every master
// runs with appendfsync always, and that none ever restarts from older data,
// such as a backup or a promoted replica.
func WithTrustedPersistence() Option { return Option{func(c *config) { c.TrustPersistence = true }} }

// WithTLS sets a private CA or a client certificate for the masters that
// [Open] is given as rediss:// URLs, and turns TLS on for those given as
// host:port. It has no effect on [New].
func WithTLS(tlsConfig *tls.Config) Option { return Option{func(c *config) { c.TLS = tlsConfig }} }

// WithLogger logs lost leases, and masters that fail, sit out or return.
// By default nothing is logged. A slow logger holds up no lock.
func WithLogger(logger *slog.Logger) Option { return Option{func(c *config) { c.logger = logger }} }

// WithObserver reports events to o, for metrics.
func WithObserver(o Observer) Option { return Option{func(c *config) { c.observer = o }} }

// WithClock sets the clock that times leases, so that a test can skew it.
func WithClock(source clock.Clock) Option { return Option{func(c *config) { c.Clock = source }} }

func newConfig(opts []Option) (*config, error) {
	c := &config{}
	c.MaxTTL, c.NodeTimeout, c.DriftFactor = defaultMaxTTL, defaultNodeTimeout, defaultDriftFactor
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(c)
		}
	}
	_, tooShort := c.CheckTTL(c.MaxTTL)
	switch {
	case !(c.DriftFactor >= 0 && c.DriftFactor < 1): // NaN too
		return nil, configError("the drift factor is %v; it must be at least 0 and below 1", c.DriftFactor)
	case c.MaxTTL > longestMaxTTL:
		return nil, configError("the max TTL is %v; the limit is a year", c.MaxTTL)
	case tooShort != nil:
		return nil, configError("the max TTL is %v, which leaves no time once clock drift is allowed for", c.MaxTTL)
	case c.NodeTimeout <= 0 || c.NodeTimeout > time.Hour:
		return nil, configError("the node timeout is %v; it must be positive and at most an hour", c.NodeTimeout)
	case len(c.Prefix) > maxTextLen:
		return nil, configError("the key prefix has %d bytes; the limit is %d", len(c.Prefix), maxTextLen)
	}
	return c, nil
}
