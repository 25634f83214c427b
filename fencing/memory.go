package fencing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

// ErrFull means that a [Guard] has as many resources as it may keep, and was
// asked about a new one. The resources that it has work as before.
var ErrFull = errors.New("too many fenced resources")

// A Guard fences resources that live in this process's memory. It keeps one
// fence for each resource and forgets them when the process ends, so it does
// not suit data that outlives the process. The zero value is ready to use.
type Guard struct {
	mu           sync.Mutex
	fences       map[digest]Token
	turns        map[digest]*turn // only for resources in use
	maxResources int
}

// A digest stands for a resource's name. The name itself may be long, or be cut
// from a long request, all of which it would keep in memory.
type digest [sha256.Size]byte

// A turn is a lock that a context can stop waiting for.
type turn struct {
	*semaphore.Weighted
	callers int
}

// SetMaxResources makes g refuse a new resource with [ErrFull] once it has n.
// It never drops a fence, which would let stale holders in. If n is not
// positive there is no limit, and that is the default.
func (g *Guard) SetMaxResources(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.maxResources = n
}

// Do records token for resource and runs fn, or returns [ErrStale] without
// running it. Calls for one resource run one at a time. The token stays
// recorded if fn fails.
func (g *Guard) Do(ctx context.Context, resource string, token Token, fn func() error) error {
	if err := cmp.Or(Check(resource, token, 0), ctx.Err()); err != nil {
		return err
	}
	key := digest(sha256.Sum256([]byte(resource)))
	t := g.join(key)
	defer g.leave(key, t)
	if err := t.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.Release(1)
	if err := g.admit(key, resource, token); err != nil {
		return err
	}
	return fn()
}

func (g *Guard) admit(key digest, resource string, token Token) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	fence, known := g.fences[key]
	if !known && g.maxResources > 0 && len(g.fences) >= g.maxResources {
		return fmt.Errorf("%w: the limit is %d", ErrFull, g.maxResources)
	}
	err := Check(resource, token, fence)
	if err == nil {
		g.fences[key] = token
	}
	return err
}

func (g *Guard) join(key digest) *turn {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turns == nil {
		g.turns, g.fences = make(map[digest]*turn), make(map[digest]Token)
	}
	t := g.turns[key]
	if t == nil {
		t = &turn{Weighted: semaphore.NewWeighted(1)}
		g.turns[key] = t
	}
	t.callers++
	return t
}

func (g *Guard) leave(key digest, t *turn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.callers--; t.callers == 0 {
		delete(g.turns, key)
	}
}
