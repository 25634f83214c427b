package driver

import (
	"context"

	"github.com/redfence/redfence/internal/protocol"
)

// This module's own callers change what redlock's Inspect does through its
// context, so that the public API need not grow for them.

type inspectKey struct{}

// An Inspector starts an Inspect.
type Inspector func(c *protocol.Client, name string, caller protocol.Caller) *protocol.Inspect

// Scoped returns the [Inspector] for a scope.
func Scoped(scope protocol.Scope) Inspector {
	return func(c *protocol.Client, name string, caller protocol.Caller) *protocol.Inspect {
		return c.Inspect(name, scope, caller)
	}
}

// LockOnly returns a context in which Inspect leaves a name's permits out.
func LockOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, inspectKey{}, Scoped(protocol.LockOnly))
}

// Watching is [LockOnly] for one goroutine and one name. Each Inspect after the
// first waits until the answer may have changed.
func Watching(ctx context.Context) context.Context {
	last := &protocol.Watch{}
	return context.WithValue(ctx, inspectKey{}, Inspector(func(c *protocol.Client, name string, caller protocol.Caller) *protocol.Inspect {
		return c.Watch(name, last, caller)
	}))
}

// InspectorIn returns how an Inspect with that context starts.
func InspectorIn(ctx context.Context) Inspector {
	if start, ok := ctx.Value(inspectKey{}).(Inspector); ok {
		return start
	}
	return Scoped(protocol.LockOrPermits)
}
