package pgxfence_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/contrib/pgxfence"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

func TestContract(t *testing.T) {
	each(t, all, func(t *testing.T, d database) { fencetest.Contract(t, d.store()) })
}

func TestContractThroughCheck(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		fencetest.Contract(t, store{d.joined(d.guard.Check), d.joined(d.guard.CheckShared)})
	})
}

func TestLostUpdate(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		fencetest.LostUpdate(t, d.store(), fencetest.Unguarded{
			Get: func(ctx context.Context, resource string) (string, error) {
				value, err := get(ctx, d.pool, resource)
				return value, unlessMissing(err)
			},
			Set: func(ctx context.Context, resource, value string) error { return set(ctx, d.pool, resource, value) },
		})
	})
}

func TestSqlfenceAndPgxfenceExcludeEachOther(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		const updates = 20
		ctx, r := t.Context(), d.resource(t, "n")
		db := stdlib.OpenDB(*d.pool.Config().ConnConfig)
		defer func() { must(t, db.Close()) }()
		other := sqlfence.New(db, sqlfence.Postgres)
		must(t, other.Migrate(ctx))

		r.Accepts(2, "0")
		next := func(text string) string { n, _ := strconv.Atoi(text); return strconv.Itoa(n + 1) }
		var group errgroup.Group
		group.SetLimit(4)
		for range updates {
			group.Go(func() error {
				return d.guard.Do(ctx, r.Name, 2, func(tx pgx.Tx) error {
					text, err := get(ctx, tx, r.Name)
					return errors.Join(err, set(ctx, tx, r.Name, next(text)))
				})
			})
			group.Go(func() error {
				return other.Do(ctx, r.Name, 2, func(tx *sql.Tx) error {
					var text string
					readErr := tx.QueryRowContext(ctx, getValue, rowName(r.Name)).Scan(&text)
					_, err := tx.ExecContext(ctx, setValue, rowName(r.Name), next(text))
					return errors.Join(readErr, err)
				})
			})
		}
		must(t, group.Wait())
		r.Holds(3, strconv.Itoa(2*updates))

		nothing := func(*sql.Tx) error { return nil }
		if err := other.Do(ctx, r.Name, 2, nothing); !errors.Is(err, fencing.ErrStale) {
			t.Errorf("sqlfence's 2 after pgxfence's 3: got %v", err)
		}
		must(t, other.DoShared(ctx, r.Name, 5, nothing))
		r.Refuses(4, 5)
		r.Shares(4, strconv.Itoa(2*updates))
		r.RefusesShared(2, 3)
	})
}

func TestFailureRollsBackTheWorkButNotTheToken(t *testing.T) {
	failure := errors.New("failure")
	each(t, defaults, func(t *testing.T, d database) {
		r := d.resource(t, "r")
		r.Accepts(1, "kept")
		for i, end := range []struct {
			fn   func(pgx.Tx, context.CancelFunc) error
			want error
		}{
			{func(pgx.Tx, context.CancelFunc) error { return failure }, failure},
			{func(pgx.Tx, context.CancelFunc) error { panic(failure) }, failure},
			{func(_ pgx.Tx, cancel context.CancelFunc) error { cancel(); return nil }, context.Canceled},
			{func(tx pgx.Tx, _ context.CancelFunc) error { _, _ = tx.Exec(t.Context(), `SELECT 1/0`); return nil }, pgx.ErrTxCommitRollback},
		} {
			token := fencing.Token(i + 2)
			err := func() (err error) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				defer func() {
					if panicked, ok := recover().(error); ok {
						err = panicked
					}
				}()
				return d.guard.Do(ctx, r.Name, token, func(tx pgx.Tx) error {
					must(t, set(ctx, tx, r.Name, "unfinished"))
					return end.fn(tx, cancel)
				})
			}()
			if !errors.Is(err, end.want) {
				t.Errorf("ending %d: got %v, want %v", i, err, end.want)
			}
			r.Refuses(token-1, token)
			r.Holds(token, "kept")
		}
	})
}

func TestServerEndsAPausedHolder(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		defer cancel()
		impatient := d.with(pgxfence.WithIdleTimeout(time.Second))
		var paused bool
		// On a slow machine the timeout can strike before the holder gets to pause.
		for !paused && ctx.Err() == nil {
			err := impatient.guard.Do(t.Context(), "r", 1, func(tx pgx.Tx) error {
				if err := set(ctx, tx, "r", "old holder"); err != nil {
					return err
				}
				paused = true
				must(t, d.store().Write(ctx, "r", 2, "new holder"))
				return nil
			})
			if err == nil {
				t.Fatal("the paused holder committed")
			}
		}
		d.resource(t, "r").Holds(2, "new holder")
		for range 3 { // each of PgBouncer's connections
			if got := scalar(t, d.pool, `SHOW idle_in_transaction_session_timeout`); got != "0" {
				t.Errorf("a pooled connection is left with %s", got)
			}
		}
	})
}

func TestPausedReaderBlocksNobodyAndSeesNoLaterWrite(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		r := d.resource(t, "r")
		r.Accepts(1, "old")
		must(t, d.guard.DoShared(t.Context(), r.Name, 2, func(tx pgx.Tx) error {
			r.Shares(3, "old")
			r.Accepts(4, "new")
			value, err := get(t.Context(), tx, r.Name)
			if value != "old" {
				t.Errorf("reader 2 sees %q after writer 4", value)
			}
			return err
		}))
		if (store{exclusive: d.guard.DoShared}).Write(t.Context(), r.Name, 5, "changed") == nil {
			t.Error("a shared reader wrote")
		}
	})
}

func TestTableIsSetUpByManyAtOnceOrFromItsDDL(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		for round := range 4 {
			d := d.with(pgxfence.WithTable(fmt.Sprint("fences", round)))
			var group errgroup.Group
			for range 6 {
				group.Go(func() error { return d.guard.Migrate(t.Context()) })
			}
			must(t, group.Wait())
			d.resource(t, "r").Accepts(1, "value")
		}

		own := pgxfence.WithTable("public.Order")
		if d.with(own).store().Write(t.Context(), "r", 1, "value") == nil {
			t.Error("a write passed with no table of fences")
		}
		ddl, err := pgxfence.New(nil, own).DDL()
		must(t, err)
		run(t, d.pool, ddl)
		d.with(own).resource(t, "r").Accepts(5, "value")
		d.with(own).resource(t, "r").Refuses(4, 5)
	})
}

func TestInvalidSettingIsNamedByEveryMethod(t *testing.T) {
	for names, opt := range map[string]pgxfence.Option{
		"pool is nil":  {},
		"idle timeout": pgxfence.WithIdleTimeout(-time.Second),
		"table":        pgxfence.WithTable(`f"; DROP TABLE t; --`),
	} {
		ctx, g := t.Context(), pgxfence.New(nil, opt)
		for _, err := range []error{g.Migrate(ctx), g.Do(ctx, "r", 1, nil), g.DoShared(ctx, "r", 1, nil), g.Check(ctx, nil, "r", 1), g.CheckShared(ctx, nil, "r", 1)} {
			if err == nil || !strings.HasPrefix(err.Error(), "pgxfence: ") || !strings.Contains(err.Error(), names) {
				t.Errorf("got %v, want an error that names %q", err, names)
			}
		}
	}
}
