// Scheduler runs numbered jobs on whichever of three candidates leads, and
// records them through sqlfence. Each leader steps down after two jobs.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/examples/internal/stage"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/redlock"
)

func main() { stage.Run(run) }

func run(ctx context.Context, client *redlock.Client, dir string) error {
	db, err := sql.Open("sqlite", filepath.Join(dir, "jobs.db")+"?_pragma=busy_timeout(30000)")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	guard := sqlfence.New(db, sqlfence.SQLite)
	if err := guard.Migrate(ctx); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, `CREATE TABLE jobs (number INTEGER, token INTEGER)`); err != nil {
		return err
	}

	var candidates errgroup.Group
	for _, id := range []string{"a", "b", "c"} {
		candidates.Go(func() error {
			return election.New(client, "scheduler", id).Run(ctx, func(ctx context.Context, token fencing.Token) error {
				return lead(ctx, guard, token)
			})
		})
	}
	if err := candidates.Wait(); err != nil {
		return err
	}

	var first fencing.Token
	var jobs, terms int
	err = db.QueryRowContext(ctx, `SELECT min(token), count(DISTINCT number), count(DISTINCT token) FROM jobs`).Scan(&first, &jobs, &terms)
	if err != nil {
		return err
	}
	fmt.Printf("%d jobs ran in %d terms\n", jobs, terms)
	fmt.Println("the first leader is now refused:", errors.Is(runJob(ctx, guard, first), fencing.ErrStale))
	return nil
}

func lead(ctx context.Context, guard *sqlfence.Guard, token fencing.Token) error {
	for range 2 {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
		if err := runJob(ctx, guard, token); err != nil {
			return err
		}
	}
	return nil
}

// runJob reads the last number behind the fence too, so no two leaders pick the same one.
func runJob(ctx context.Context, guard *sqlfence.Guard, token fencing.Token) error {
	return guard.Do(ctx, "scheduler", token, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO jobs SELECT coalesce(max(number), 0) + 1, ? FROM jobs`, token)
		return err
	})
}
