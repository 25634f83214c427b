package endpoint

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// poolSize covers the batches in flight to one master, with room to spare.
const poolSize = 16

// go-redis waits for a frozen Sentinel up to three times before it dials the
// master. So each wait gets this share of the timeout.
const sentinelShare = 6

// NewClient returns a client that has not yet connected. It keeps deadlines,
// never repeats a command, and shakes hands with HELLO alone.
func (e Endpoint) NewClient(c Config) redis.UniversalClient {
	quiet := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled, EndpointType: maintnotifications.EndpointTypeNone}
	switch {
	case e.sentinel != nil:
		o := *e.sentinel
		o.Dialer = dialer(c, o.TLSConfig)
		share := max(c.Timeout/sentinelShare, 1)
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = c.Timeout, share, share, true
		o.Protocol, o.DisableIdentity, o.MaxRetries, o.DialerRetries, o.PoolSize = 2, true, -1, 1, poolSize
		return redis.NewFailoverClient(&o).WithTimeout(c.Timeout) // the Sentinels keep their share
	case e.cluster != nil:
		o := *e.cluster
		o.Dialer, o.MaintNotificationsConfig = dialer(c, o.TLSConfig), quiet
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = c.Timeout, c.Timeout, c.Timeout, true
		o.Protocol, o.DisableIdentity, o.MaxRetries, o.PoolSize = 2, true, -1, poolSize
		return redis.NewClusterClient(&o)
	default:
		o := *e.single
		if e.bare {
			o.TLSConfig = c.TLS
		}
		o.Dialer, o.MaintNotificationsConfig = dialer(c, o.TLSConfig), quiet
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = c.Timeout, c.Timeout, c.Timeout, true
		o.Protocol, o.DisableIdentity, o.MaxRetries, o.PoolSize = 2, true, -1, poolSize
		return redis.NewClient(&o)
	}
}

// dialer hides a failed dial in a connection that fails on first use.
// Otherwise go-redis prints each failure, and after some of them tries only
// once a second.
func dialer(c Config, fromURL *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	tcp := &net.Dialer{Timeout: c.Timeout}
	dial := tcp.DialContext
	if fromURL != nil {
		config := fromURL.Clone()
		config.ServerName = "" // taken from each address: Sentinel and Cluster have several
		if c.TLS != nil {
			config = c.TLS
		}
		dial = (&tls.Dialer{NetDialer: tcp, Config: config}).DialContext
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return failedConn{err}, nil //nolint:nilerr // the first use returns it
		}
		return checked(conn), nil
	}
}
