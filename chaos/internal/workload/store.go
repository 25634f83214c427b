package workload

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/redisfence"
	"github.com/redfence/redfence/internal/history"
)

// A Store holds the registers that the lock protects. Its guard runs inside
// Redis, so a client that is stopped in the middle of an access blocks nobody.
type Store struct {
	redis *redis.Client
	guard *redisfence.Guard // nil if tokens are ignored
}

// OpenStore returns the store at addr.
func OpenStore(addr string, guarded bool) *Store {
	s := &Store{redis: cluster.Dial(addr)}
	if guarded {
		s.guard = redisfence.New(s.redis)
	}
	return s
}

// Close closes the connections.
func (s *Store) Close() error { return s.redis.Close() }

// Do runs a, and returns it with its times, its outcome and any value read.
func (s *Store) Do(clock history.Clock, a history.Access) history.Access {
	var err error
	a.Call = clock.Now()
	if a.Write {
		err = s.write(context.Background(), a)
	} else {
		a.Value, err = s.read(context.Background(), a)
	}
	a.Return = clock.Now()
	switch {
	case err == nil:
		a.Outcome = history.OK
	case errors.Is(err, fencing.ErrStale):
		a.Outcome = history.Refused
	default:
		a.Outcome = history.Unknown
	}
	return a
}

func (s *Store) write(ctx context.Context, a history.Access) error {
	data, err := json.Marshal(a.Value)
	if err != nil {
		return err
	}
	if s.guard == nil {
		return s.redis.Set(ctx, a.Resource, data, 0).Err()
	}
	return s.guard.Set(ctx, a.Resource, a.Token, data)
}

func (s *Store) read(ctx context.Context, a history.Access) (value history.Value, err error) {
	var data []byte
	switch {
	case s.guard == nil:
		data, err = s.redis.Get(ctx, a.Resource).Bytes()
	case a.Shared:
		data, err = s.guard.GetShared(ctx, a.Resource, a.Token)
	default:
		data, err = s.guard.Get(ctx, a.Resource, a.Token)
	}
	if errors.Is(err, redis.Nil) {
		return value, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}
