package chaos

import (
	"context"
	crand "crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/quorum"
)

var (
	//go:embed plain_acquire.lua
	plainAcquire string
	//go:embed plain_extend.lua
	plainExtend string
	//go:embed plain_release.lua
	plainRelease string
)

var errNoMajority = errors.New("no majority in time")

// plainClient is textbook Redlock, with the obvious token: each master counts
// its grants, and the highest count wins. It is written with care, and fails
// only where the algorithm does: a majority need not include the master that
// gave the last token, and a master that loses its data votes at once.
type plainClient struct {
	Settings
	masters []*redis.Client
}

func openPlain(s Settings) (Client, error) {
	c := &plainClient{Settings: s}
	for _, addr := range s.Masters {
		c.masters = append(c.masters, redis.NewClient(&redis.Options{
			Addr: addr, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true, Protocol: 2, DisableIdentity: true,
		}))
	}
	return c, nil
}

func (c *plainClient) Close() error {
	var errs []error
	for _, m := range c.masters {
		errs = append(errs, m.Close())
	}
	return errors.Join(errs...)
}

func (c *plainClient) Acquire(ctx context.Context, r Request) (Lease, error) {
	for {
		lease := &plainLease{client: c, keys: r.Names, value: crand.Text()}
		if r.Permits > 0 {
			lease.permit = rand.IntN(r.Permits)
			lease.keys = []string{fmt.Sprintf("%s:permit:%d", r.Names[0], lease.permit)}
		}
		if highest, err := lease.vote(ctx, plainAcquire, r.TTL); err == nil {
			lease.token = fencing.Token(highest)
			return lease, nil
		}
		_ = lease.Release(context.WithoutCancel(ctx))
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", errNoMajority, ctx.Err())
		case <-time.After(c.MaxTTL/20 + rand.N(c.MaxTTL/5)):
		}
	}
}

type plainLease struct {
	client *plainClient
	keys   []string
	value  string
	permit int
	token  fencing.Token
	until  time.Time
}

func (l *plainLease) Token() fencing.Token { return l.token }
func (l *plainLease) Permit() int          { return l.permit }
func (l *plainLease) Until() time.Time     { return l.until }

func (l *plainLease) Extend(ctx context.Context, ttl time.Duration) error {
	_, err := l.vote(ctx, plainExtend, ttl)
	return err
}

func (l *plainLease) Release(ctx context.Context) error {
	l.broadcast(ctx, plainRelease, 0)
	return nil
}

// vote starts a new validity if a majority agrees before that validity is
// over, and before the old one is.
func (l *plainLease) vote(ctx context.Context, script string, ttl time.Duration) (highest int64, err error) {
	until := l.client.Clock.Now().Time.Add(clock.Validity(ttl, driftFactor))
	votes := 0
	for _, answer := range l.broadcast(ctx, script, ttl) {
		if answer > 0 {
			votes, highest = votes+1, max(highest, answer)
		}
	}
	now := l.client.Clock.Now().Time
	if votes < quorum.Majority(len(l.client.masters)) || now.After(until) || !l.until.IsZero() && now.After(l.until) {
		return 0, errNoMajority
	}
	l.until = until
	return highest, nil
}

// broadcast returns each master's answer, or 0 where there was none. Its
// timeout is below the shortest TTL, so one silent master stops no grant.
func (l *plainLease) broadcast(ctx context.Context, script string, ttl time.Duration) []int64 {
	ctx, cancel := context.WithTimeout(ctx, l.client.MaxTTL/5)
	defer cancel()
	answers := make([]int64, len(l.client.masters))
	var calls sync.WaitGroup
	for i, m := range l.client.masters {
		calls.Go(func() { answers[i], _ = m.Eval(ctx, script, l.keys, l.value, ttl.Milliseconds()).Int64() })
	}
	calls.Wait()
	return answers
}
