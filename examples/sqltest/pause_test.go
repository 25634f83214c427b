package sqltest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing/sqlfence"
)

func TestServerEndsAPausedHolder(t *testing.T) {
	each(t, servers, func(t *testing.T, d database) {
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		defer cancel()
		impatient := d.with(sqlfence.WithIdleTimeout(time.Second))
		var paused bool
		// On a slow machine the timeout can strike before the holder gets to pause.
		for !paused && ctx.Err() == nil {
			err := impatient.guard.Do(t.Context(), "r", 1, func(tx *sql.Tx) error {
				if err := d.set(ctx, tx, "r", "old holder"); err != nil {
					return err
				}
				paused = true
				must(t, d.Write(ctx, "r", 2, "new holder"))
				return nil
			})
			if err == nil {
				t.Fatal("the paused holder committed")
			}
		}
		d.resource(t, "r").Holds(2, "new holder")
	})
}

func TestWaitBehindAPausedHolderEndsWithItsContext(t *testing.T) {
	each(t, servers, func(t *testing.T, d database) {
		must(t, d.guard.Do(t.Context(), "r", 1, func(tx *sql.Tx) error {
			d.resource(t, "other").Accepts(1, "not blocked")
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			if err := d.Write(ctx, "r", 2, "new holder"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the context's error", err)
			}
			return d.set(t.Context(), tx, "r", "old holder")
		}))
		d.resource(t, "r").Holds(2, "old holder")
	})
}

// idleTimeout returns the statements that show and set it, in seconds.
func (d database) idleTimeout() (show, set string) {
	if d.dialect == sqlfence.MySQL {
		return `SELECT @@SESSION.wait_timeout`, `SET SESSION wait_timeout = %d`
	}
	return `SELECT setting::int / 1000 FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout'`,
		`SET idle_in_transaction_session_timeout = '%ds'`
}

func TestIdleTimeoutOnlyTightens(t *testing.T) {
	each(t, servers, func(t *testing.T, d database) {
		d.db.SetMaxOpenConns(1)
		show, set := d.idleTimeout()
		for _, c := range []struct {
			session int
			opt     sqlfence.Option
			want    string
		}{
			{3600, sqlfence.Option{}, "30"},
			{25, sqlfence.Option{}, "25"},
			{3600, sqlfence.WithIdleTimeout(time.Minute - time.Nanosecond), "60"},
			{3600, sqlfence.WithIdleTimeout(0), "3600"},
		} {
			run(t, d.db, fmt.Sprintf(set, c.session))
			must(t, d.with(c.opt).guard.Do(t.Context(), "r", 1, func(tx *sql.Tx) error {
				if got := scalar(t, tx, show); got != c.want {
					t.Errorf("with %d s on the session, the transaction has %s s, want %s s", c.session, got, c.want)
				}
				return nil
			}))
			if got := scalar(t, d.db, show); got != fmt.Sprint(c.session) {
				t.Errorf("the session had %d s, and now has %s s", c.session, got)
			}
		}
	})
}

func TestIdleTimeoutNeverReachesThePool(t *testing.T) {
	failure := errors.New("failure")
	each(t, servers, func(t *testing.T, d database) {
		d.db.SetMaxOpenConns(1)
		show, _ := d.idleTimeout()
		want := scalar(t, d.db, show)
		for name, call := range map[string]func(){
			"commit":  func() { d.resource(t, "a").Accepts(5, "value") },
			"check":   func() { must(t, joined{d}.Write(t.Context(), "b", 1, "value")) },
			"refusal": func() { d.resource(t, "c").Accepts(5, "value"); d.resource(t, "c").Refuses(4, 5) },
			"failure": func() { _ = d.endWith(t, "d", 1, func(context.CancelFunc) error { return failure }) },
			"panic":   func() { _ = d.endWith(t, "d", 1, func(context.CancelFunc) error { panic(failure) }) },
			"cancel":  func() { _ = d.endWith(t, "d", 1, func(cancel context.CancelFunc) error { cancel(); return nil }) },
		} {
			call()
			if got := scalar(t, d.db, show); got != want {
				t.Fatalf("after a %s, the pool's connection has %s s, not %s s", name, got, want)
			}
		}
	})
}
