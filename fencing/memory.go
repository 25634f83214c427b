package fencing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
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
	fences       map[digest]Fence
	turns        map[digest]*turn // only for resources in use
	maxResources int
}

// A digest stands for a resource's name. The name itself may be long, or be cut
// from a long request, all of which it would keep in memory.
type digest [sha256.Size]byte

// A turn is a read/write lock that a context can stop waiting for. A shared
// access takes one part of it, and an exclusive one all parts.
type turn struct {
	*semaphore.Weighted
	callers int
}

const allParts int64 = math.MaxInt64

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
	return g.do(ctx, resource, token, Exclusive, fn)
}

// DoShared is [Guard.Do] for a holder of a shared lock, whose fn only reads. Only
// a later Do makes token stale. Shared calls run side by side, but never beside
// a Do for the same resource.
func (g *Guard) DoShared(ctx context.Context, resource string, token Token, fn func() error) error {
	return g.do(ctx, resource, token, Shared, fn)
}

func (g *Guard) do(ctx context.Context, resource string, token Token, access Access, fn func() error) error {
	if err := cmp.Or(Check(resource, token, 0), ctx.Err()); err != nil {
		return err
	}
	key := digest(sha256.Sum256([]byte(resource)))
	t := g.join(key)
	defer g.leave(key, t)
	parts := allParts
	if access == Shared {
		parts = 1
	}
	if err := t.Acquire(ctx, parts); err != nil {
		return err
	}
	defer t.Release(parts)
	if err := g.admit(key, resource, token, access); err != nil {
		return err
	}
	return fn()
}

func (g *Guard) admit(key digest, resource string, token Token, access Access) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	fence, known := g.fences[key]
	if !known && g.maxResources > 0 && len(g.fences) >= g.maxResources {
		return fmt.Errorf("%w: the limit is %d", ErrFull, g.maxResources)
	}
	fence, err := fence.Admit(resource, token, access)
	g.fences[key] = fence
	return err
}

func (g *Guard) join(key digest) *turn {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.turns == nil {
		g.turns, g.fences = make(map[digest]*turn), make(map[digest]Fence)
	}
	t := g.turns[key]
	if t == nil {
		t = &turn{Weighted: semaphore.NewWeighted(allParts)}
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
