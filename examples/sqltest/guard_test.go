package sqltest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

func TestContract(t *testing.T) {
	each(t, all, func(t *testing.T, d database) { fencetest.Contract(t, d) })
}

func TestContractThroughCheck(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) { fencetest.Contract(t, joined{d}) })
}

func TestCallsWithOneTokenRunOneAtATime(t *testing.T) {
	each(t, all, func(t *testing.T, d database) {
		const workers, updates = 4, 10
		ctx, r := t.Context(), d.resource(t, "n")
		r.Accepts(1, "0")
		var group errgroup.Group
		group.SetLimit(workers)
		for range workers * updates {
			group.Go(func() error {
				return d.guard.Do(ctx, r.Name, 1, func(tx *sql.Tx) error {
					text, err := d.get(ctx, tx, r.Name)
					if err != nil {
						return err
					}
					n, _ := strconv.Atoi(text)
					return d.set(ctx, tx, r.Name, strconv.Itoa(n+1))
				})
			})
		}
		must(t, group.Wait())
		r.Holds(1, strconv.Itoa(workers*updates))
	})
}

func TestFailureRollsBackTheWorkButNotTheToken(t *testing.T) {
	failure := errors.New("failure")
	each(t, defaults, func(t *testing.T, d database) {
		d.db.SetMaxOpenConns(1) // a connection that is not given back stops the test
		r := d.resource(t, "r")
		r.Accepts(1, "kept")
		for i, end := range []struct {
			fn   func(context.CancelFunc) error
			want error
		}{
			{func(context.CancelFunc) error { return failure }, failure},
			{func(context.CancelFunc) error { panic(failure) }, failure},
			{func(cancel context.CancelFunc) error { cancel(); return nil }, context.Canceled},
		} {
			token := fencing.Token(i + 2)
			if err := d.endWith(t, r.Name, token, end.fn); !errors.Is(err, end.want) {
				t.Errorf("ending %d: got %v, want %v", i, err, end.want)
			}
			r.Refuses(token-1, token)
			r.Holds(token, "kept")
		}
	})
}

// endWith writes in a Do and leaves the rest to end. It returns a panic's error.
func (d database) endWith(t *testing.T, resource string, token fencing.Token, end func(context.CancelFunc) error) (err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	defer func() {
		if panicked, ok := recover().(error); ok {
			err = panicked
		}
	}()
	return d.guard.Do(ctx, resource, token, func(tx *sql.Tx) error {
		must(t, d.set(ctx, tx, resource, "unfinished"))
		return end(cancel)
	})
}

func TestCheckWithAnOldSnapshotStillRefuses(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		r := d.resource(t, "r")
		r.Accepts(1, "old")
		tx := begin(t, d.db, sql.LevelRepeatableRead)
		scalar(t, tx, `SELECT val FROM vals`)
		r.Accepts(2, "new")
		// MariaDB without snapshot isolation says stale. The others fail the transaction for its snapshot.
		if err := d.guard.Check(t.Context(), tx, r.Name, 1); err == nil {
			t.Error("token 1 passed after token 2")
		}
	})
}

func TestCheckRollsBackWithItsTransaction(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		tx := begin(t, d.db, sql.LevelDefault)
		must(t, d.guard.Check(t.Context(), tx, "a", 9))
		must(t, d.guard.Check(t.Context(), tx, "b", 9))
		must(t, tx.Rollback())
		d.resource(t, "a").Accepts(1, "value")
	})
}

// InnoDB can deadlock those that waited behind an insert that is rolled back.
func TestWaitersSurviveARolledBackFirstUse(t *testing.T) {
	each(t, servers, func(t *testing.T, d database) {
		const waiters = 4
		waiting := map[sqlfence.Dialect]string{
			sqlfence.Postgres: `SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE relation = 'redfence_fences'::regclass AND wait_event_type = 'Lock'`,
			sqlfence.MySQL:    `SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE 'INSERT%'`,
		}[d.dialect]
		for round := range 5 {
			r := d.resource(t, fmt.Sprint(round))
			tx := begin(t, d.db, sql.LevelDefault)
			must(t, d.guard.Check(t.Context(), tx, r.Name, 9))
			var group errgroup.Group
			for range waiters {
				group.Go(func() error { return d.Write(t.Context(), r.Name, 1, "value") })
			}
			for deadline := time.Now().Add(patience); scalar(t, d.db, waiting) != strconv.Itoa(waiters); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the writers never waited for the fence")
				}
			}
			must(t, tx.Rollback())
			must(t, group.Wait())
			r.Holds(1, "value")
		}
	})
}

func TestCorruptFenceIsRefusedAndKept(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		r := d.resource(t, "r")
		r.Accepts(5, "kept")
		for _, damage := range []string{"format = 2", "format = 3", "token = -5"} {
			run(t, d.db, `UPDATE redfence_fences SET format = 1, token = 5`)
			run(t, d.db, `UPDATE redfence_fences SET `+damage)
			r.Fails(t.Context(), 99, fencing.ErrCorrupt)
			if got := scalar(t, d.db, `SELECT val FROM vals, redfence_fences WHERE token < 99 AND `+damage); got != "kept" {
				t.Errorf("with %s, the value became %q", damage, got)
			}
		}
	})
}

func TestLostUpdate(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		fencetest.LostUpdate(t, d, fencetest.Unguarded{
			Get: func(ctx context.Context, resource string) (string, error) {
				value, err := d.get(ctx, d.db, resource)
				return value, unlessMissing(err)
			},
			Set: func(ctx context.Context, resource, value string) error { return d.set(ctx, d.db, resource, value) },
		})
	})
}
