//go:build unix

package compat_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
	"github.com/redfence/redfence/fencing/redisfence"
	"github.com/redfence/redfence/internal/testkit/compat"
	"github.com/redfence/redfence/internal/testkit/fencetest"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/redlock"
)

// A ticket lasts under a second. This lengthens one to outlast a restart.
const keepTicket = `
local ticket = redis.call('ZRANGE', KEYS[1], 0, 0)[1]
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return ticket and redis.call('PEXPIRE', 'redfence:waiter:' .. ticket, ARGV[1]) or 0`

func TestRelease1sSnapshotsOpenWhole(t *testing.T) {
	t.Parallel()
	for name, trusted := range map[string]bool{"restarts noticed": false, "persistence trusted": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, opts := newGroup(t), []redlock.Option{redlock.WithMaxTTL(maxTTL)}
			if trusted {
				g.set("REDFENCE_TRUST_PERSISTENCE", "true")
				opts = append(opts, redlock.WithTrustedPersistence())
			}
			g.startedBy(first).abandons(first, "--permits", "1")
			permit := g.last
			g.last = 0 // each name has its own order
			g.abandons(first)
			waiter := g.start(first, "run", "job", "--", "true")
			for _, r := range g.Redis {
				locktest.Eventually(t, "a snapshot with the waiter", func() bool {
					pipe := r.Pipeline() // in one write, so that the waiter cannot shorten its ticket in between
					kept := pipe.Eval(t.Context(), keepTicket, []string{wire.Reserved + "queue:job"}, maxTTL.Milliseconds())
					pipe.Save(t.Context())
					_, err := pipe.Exec(t.Context())
					return err == nil && kept.Val() == int64(1)
				})
			}
			waiter.kill()
			for i := range g.Group {
				g.reload(i)
			}

			g.excludes(today)
			if !trusted { // every master sits out, and shows its keys only once it is let in
				g.exits(0, today, "admit", "--force")
			}
			c := g.Open(opts...)
			h, err := c.Inspect(t.Context(), "job")
			if err != nil || h.Owner != first.name || h.Token != g.last || h.Waiters != 1 || h.Left < maxTTL/2 {
				t.Fatalf("got %+v, %v", h, err)
			}
			if h, err := c.Inspect(t.Context(), "job:permit:0"); err != nil || h.Token != permit {
				t.Fatalf("got %+v, %v for the permit", h, err)
			}
			_, err = c.TryAcquire(t.Context(), "job", redlock.WithPermits(1))
			locktest.WantErr(t, err, redlock.ErrHeld)
			g.excludes(today)
			g.Elapse(pastSitOut)
			g.takes(today, first)
			g.stores("111")
		})
	}
}

// A store gives a guard's three calls the form of a [fencetest.Store].
type store struct {
	get, getShared func(context.Context, string, fencing.Token) ([]byte, error)
	set            func(context.Context, string, fencing.Token, []byte) error
}

func (s store) Read(ctx context.Context, name string, token fencing.Token) (string, error) {
	value, err := s.get(ctx, name, token)
	return string(value), err
}

func (s store) ReadShared(ctx context.Context, name string, token fencing.Token) (string, error) {
	value, err := s.getShared(ctx, name, token)
	return string(value), err
}

func (s store) Write(ctx context.Context, name string, token fencing.Token, value string) error {
	return s.set(ctx, name, token, []byte(value))
}

func (s store) checkFences(t *testing.T, where, stored, shared string) {
	compat.Fences(fencetest.Resource{T: t, Store: s, Name: stored}, fencetest.Resource{T: t, Store: s, Name: shared},
		first.program(t, "internal/testkit/compat/fence", "main.go"), where)
}

func TestRelease1sRedisFencesOpenWhole(t *testing.T) {
	t.Parallel()
	bed := locktest.NewBed(t, 1)
	guard := redisfence.New(bed.Redis[0])
	store{guard.Get, guard.GetShared, guard.Set}.checkFences(t, bed.Addrs()[0], "odd}name", "order:{7}:total")
}

func TestRelease1sFileFencesOpenWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store{filefence.ReadFile, filefence.ReadFileShared, func(ctx context.Context, path string, token fencing.Token, data []byte) error {
		return filefence.WriteFile(ctx, path, token, data, 0o600)
	}}.checkFences(t, "file", filepath.Join(dir, "stored"), filepath.Join(dir, "shared"))
}
