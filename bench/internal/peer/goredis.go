package peer

import (
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/bench/internal/rig"
)

// connections are a peer's go-redis clients, one for each master.
type connections []*redis.Client

func connect(addrs []string, tuned bool) (connections, error) {
	var cs connections
	for _, addr := range addrs {
		o, err := rig.Options(addr)
		if err != nil {
			return nil, errors.Join(err, cs.Close())
		}
		if tuned {
			o.ContextTimeoutEnabled, o.MaxRetries, o.PoolSize = true, -1, 64
			o.DialerRetries = 1 // or each call to a dead master lingers for five dials
		}
		cs = append(cs, redis.NewClient(o))
	}
	return cs, nil
}

func (cs connections) Close() error {
	var errs []error
	for _, c := range cs {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
