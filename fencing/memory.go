package fencing

import (
	"cmp"
	"context"
	"sync"
)

// A Guard fences resources that live in this process's memory. It keeps one
// token for each resource and forgets them when the process ends, so it does
// not suit data that outlives the process. The zero value is ready to use.
type Guard struct {
	mu     sync.Mutex
	fences map[string]*fence
}

type fence struct {
	turn    chan struct{} // a mutex that a context can stop waiting for
	highest Token
}

// Do records token for resource and runs fn, or returns [ErrStale] without
// running it. Calls for one resource run one at a time. The token stays
// recorded if fn fails.
func (g *Guard) Do(ctx context.Context, resource string, token Token, fn func() error) error {
	if err := cmp.Or(Check(resource, token, 0), ctx.Err()); err != nil {
		return err
	}
	f := g.fence(resource)
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := Check(resource, token, f.highest); err != nil {
		return err
	}
	f.highest = token
	return fn()
}

func (g *Guard) fence(resource string) *fence {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.fences[resource]
	if f == nil {
		if g.fences == nil {
			g.fences = make(map[string]*fence)
		}
		f = &fence{turn: make(chan struct{}, 1)}
		g.fences[resource] = f
	}
	return f
}
