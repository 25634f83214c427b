// Transfer moves money between accounts from several workers at once. Each
// transfer locks both of its accounts with one lease, and checks that lease's
// token on both in one transaction.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/redfence/redfence/examples/internal/stage"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/redlock"
)

func main() { stage.Run(run) }

type bank struct {
	locks *redlock.Client
	db    *sql.DB
	guard *sqlfence.Guard
}

func run(ctx context.Context, client *redlock.Client, dir string) error {
	db, err := sql.Open("sqlite", filepath.Join(dir, "bank.db")+"?_pragma=busy_timeout(30000)")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	b := bank{client, db, sqlfence.New(db, sqlfence.SQLite)}
	if err := b.guard.Migrate(ctx); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `CREATE TABLE accounts (name TEXT PRIMARY KEY, balance INTEGER CHECK (balance >= 0));
		INSERT INTO accounts VALUES ('cash', 100), ('rent', 100), ('savings', 100)`)
	if err != nil {
		return err
	}

	// Opposite directions cannot deadlock, since a lease takes all its names or none.
	var workers errgroup.Group
	for range 3 {
		workers.Go(func() error { return b.transfer(ctx, "cash", "savings", 10) })
		workers.Go(func() error { return b.transfer(ctx, "savings", "cash", 5) })
		workers.Go(func() error { return b.transfer(ctx, "savings", "rent", 20) })
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	var balances string
	if err := db.QueryRowContext(ctx, `SELECT group_concat(name || ' ' || balance, ', ' ORDER BY name) FROM accounts`).Scan(&balances); err != nil {
		return err
	}
	fmt.Println(balances)
	return nil
}

func (b bank) transfer(ctx context.Context, from, to string, amount int) error {
	lease, err := b.locks.AcquireAll(ctx, []string{from, to}, redlock.WithAutoRenew())
	if err != nil {
		return err
	}
	defer func() { _ = lease.Release(ctx) }() // the commit decides whether money moved
	ctx, cancel := lease.Within(ctx)
	defer cancel()

	tx, err := b.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, account := range lease.Names() { // sorted, so fences are always locked in one order
		if err := b.guard.Check(ctx, tx, account, lease.Token()); err != nil {
			return err
		}
	}
	const add = `UPDATE accounts SET balance = balance + ? WHERE name = ?`
	if _, err := tx.ExecContext(ctx, add, -amount, from); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, add, amount, to); err != nil {
		return err
	}
	return tx.Commit()
}
