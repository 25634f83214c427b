package fencetest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/redlock"
)

// Unguarded is a [Store] that ignores tokens.
type Unguarded struct {
	Get func(ctx context.Context, resource string) (string, error)
	Set func(ctx context.Context, resource, value string) error
}

// Read implements [Store].
func (u Unguarded) Read(ctx context.Context, resource string, _ fencing.Token) (string, error) {
	return u.Get(ctx, resource)
}

// ReadShared implements [Store].
func (u Unguarded) ReadShared(ctx context.Context, resource string, _ fencing.Token) (string, error) {
	return u.Get(ctx, resource)
}

// Write implements [Store].
func (u Unguarded) Write(ctx context.Context, resource string, _ fencing.Token, value string) error {
	return u.Set(ctx, resource, value)
}

// LostUpdate has two workers each append a letter to one value, under real
// leases of which the first runs out. In each order of their steps, both letters
// have to survive in guarded, and one has to be lost in unguarded.
func LostUpdate(t *testing.T, guarded, unguarded Store) {
	masters, err := testbed.StartProcesses(3, testbed.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = masters.Close() })
	client, err := redlock.Open(masters.Addrs())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })

	for name, steps := range map[string]string{
		"ExpiresBeforeItsRead":      "a-lock a-oversleep b-lock b-read a-read a-write b-write",
		"WritesBetweenTheNextsTwo":  "a-lock a-read a-oversleep b-lock b-read a-write b-write",
		"WritesAfterTheNextsUpdate": "a-lock a-read a-oversleep b-lock b-read b-write a-write",
	} {
		t.Run(name, func(t *testing.T) {
			if got := play(Resource{t, guarded, name + "-guarded"}, client, steps); got != "ba" {
				t.Errorf("with the guard the value is %q, want both updates", got)
			}
			if got := play(Resource{t, unguarded, name + "-unguarded"}, client, steps); len(got) != 1 {
				t.Errorf("without the guard the value is %q, want one update lost", got)
			}
		})
	}
}

type worker struct {
	lease   *redlock.Lease
	seen    string
	refused bool
}

// play runs the steps, lets a worker that was refused start again, and returns
// the final value.
func play(r Resource, client *redlock.Client, steps string) string {
	ctx, cancel := context.WithTimeout(r.T.Context(), time.Minute)
	defer cancel()
	workers := map[string]*worker{"a": {}, "b": {}}
	run := func(steps string) {
		for step := range strings.FieldsSeq(steps) {
			name, action, _ := strings.Cut(step, "-")
			var err error
			switch w := workers[name]; {
			case action == "lock":
				*w = worker{}
				w.lease, err = client.Acquire(ctx, r.Name, redlock.WithTTL(200*time.Millisecond))
			case action == "oversleep":
				<-w.lease.Context().Done()
			case w.refused:
			case action == "read":
				w.seen, err = r.Store.Read(ctx, r.Name, w.lease.Token())
			case action == "write":
				err = r.Store.Write(ctx, r.Name, w.lease.Token(), w.seen+name)
			}
			if errors.Is(err, fencing.ErrStale) {
				workers[name].refused = true
			} else if err != nil {
				r.T.Fatalf("%s: %v", step, err)
			}
		}
	}
	run(steps)
	if workers["a"].refused {
		run("a-lock a-read a-write")
	}
	value, err := r.Store.Read(ctx, r.Name, max(workers["a"].lease.Token(), workers["b"].lease.Token()))
	if err != nil {
		r.T.Fatal(err)
	}
	return value
}
