// Package rig provides the servers for one trial: new ones that the trial may
// harm, or a corner of the user's own masters.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/wire"
)

// A Kind is a sort of servers, in words for the report.
type Kind string

// The kinds of servers.
const (
	Masters       Kind = "five masters, nothing on disk"
	SyncedMasters Kind = "five masters, `appendfsync always`"
	OneMaster     Kind = "one master, nothing on disk"
	Etcd          Kind = "five etcd members, which sync to disk"
)

// Size is the number of servers in a group.
const Size = 5

// A Rig is the servers of one trial.
type Rig struct {
	Addrs  []string
	Prefix string // must go before every key
	// Servers can be killed and paused; etcd's first leader comes last. It is
	// empty for the user's masters, so that no fault can reach them.
	Servers testbed.Group

	kind Kind
}

// Start starts new servers.
func Start(ctx context.Context, kind Kind) (*Rig, error) {
	var servers testbed.Group
	var err error
	switch kind {
	case Masters:
		servers, err = testbed.StartProcesses(Size, testbed.Config{})
	case SyncedMasters:
		servers, err = testbed.StartProcesses(Size, testbed.Config{Args: []string{"--appendonly", "yes", "--appendfsync", "always"}})
	case OneMaster:
		servers, err = testbed.StartProcesses(1, testbed.Config{})
	case Etcd:
		servers, err = startEtcd(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &Rig{Addrs: servers.Addrs(), Servers: servers, kind: kind}, nil
}

// Borrowable reports whether the user's masters can stand in for the kind.
func (k Kind) Borrowable() bool { return k == Masters || k == OneMaster }

// Borrow uses the user's masters under a prefix that nobody else has.
func Borrow(kind Kind, addrs []string) *Rig {
	if kind == OneMaster {
		addrs = addrs[:1]
	}
	return &Rig{Addrs: addrs, Prefix: newPrefix(), kind: kind}
}

func newPrefix() string { return "redfence-bench:" + rand.Text()[:10] + ":" }

// Close ends the servers, or deletes the trial's keys from the user's masters.
func (r *Rig) Close() error {
	if r.Prefix == "" {
		return r.Servers.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return eachMaster(r.Addrs, func(c *redis.Client) error {
		if err := sweep(ctx, c, r.Prefix); err != nil {
			return fmt.Errorf("deleting the keys %s*: %w", r.Prefix, err)
		}
		return nil
	})
}

func sweep(ctx context.Context, c *redis.Client, prefix string) error {
	// The state never expires, so it goes first: on a large master the scan can run out of time.
	if err := c.Unlink(ctx, wire.StateKey(prefix)).Err(); err != nil {
		return err
	}
	for cursor := uint64(0); ; {
		keys, next, err := c.Scan(ctx, cursor, prefix+"*", 1000).Result()
		if err == nil && len(keys) > 0 {
			err = c.Unlink(ctx, keys...).Err()
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

// Options reads a master's address, as host:port or as a URL.
func Options(addr string) (*redis.Options, error) {
	if !strings.Contains(addr, "://") {
		addr = "redis://" + addr
	}
	o, err := redis.ParseURL(addr)
	if err != nil {
		// The cause is left out, since it can quote a password.
		return nil, errors.New("a master must be host:port, or a redis://, rediss:// or unix:// URL")
	}
	return o, nil
}

// Reach checks that every master answers, and would let a trial delete its keys.
func Reach(ctx context.Context, addrs []string) error {
	unused := newPrefix()
	return eachMaster(addrs, func(c *redis.Client) error {
		if err := c.Unlink(ctx, unused).Err(); err != nil {
			return err
		}
		return c.Scan(ctx, 0, unused+"*", 1).Err()
	})
}

func eachMaster(addrs []string, do func(*redis.Client) error) error {
	var errs []error
	for i, addr := range addrs {
		o, err := Options(addr)
		if err != nil {
			return fmt.Errorf("master %d: %w", i+1, err)
		}
		o.MaxRetries, o.DialerRetries = -1, 1
		c := redis.NewClient(o)
		if err := errors.Join(do(c), c.Close()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", o.Addr, err))
		}
	}
	return errors.Join(errs...)
}
