// Package pgxfence runs PostgreSQL transactions behind a fencing token, on a
// native pgx pool.
//
// It uses the table and the statements of sqlfence, so the two can guard one
// resource together. Each resource has a row in that table, in the same database
// as the data. A transaction locks the row and checks its token before it does
// anything else, and keeps the row locked to its end. A holder that pauses in
// there blocks the next one: see [WithIdleTimeout].
//
// A guard keeps nothing on a connection between transactions, so it works behind
// PgBouncer in transaction mode. It sends statements in the pool's own
// [pgx.QueryExecMode], which has to be one that the pooler allows.
package pgxfence

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/fencetable"
)

// A Guard fences the data of one database. It is safe for concurrent use.
type Guard struct {
	pool    *pgxpool.Pool
	table   *fencetable.Table // nil if a setting is invalid
	invalid error             // why the guard cannot be used
}

// New returns a guard that uses pool, and never closes it. If a setting is
// invalid, every method returns an error that names it.
func New(pool *pgxpool.Pool, opts ...Option) *Guard {
	settings := fencetable.Defaults()
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&settings)
		}
	}
	table, err := fencetable.New("pgxfence", fencetable.Postgres, settings)
	if err == nil && pool == nil {
		err = errors.New("pgxfence: the pool is nil")
	}
	return &Guard{pool: pool, table: table, invalid: err}
}

// Migrate creates the table of fences if it is missing. Every process may call
// it at start-up, at the same time, and without the right to create tables once
// the table is there.
func (g *Guard) Migrate(ctx context.Context) error {
	if g.invalid != nil {
		return g.invalid
	}
	return g.table.Migrate(ctx, func(statement string) error {
		_, err := g.pool.Exec(ctx, statement)
		return err
	})
}

// DDL returns the statement that [Guard.Migrate] runs, for a migration tool of
// your own. It needs no database, so [New] may have been given nil.
func (g *Guard) DDL() (string, error) {
	if g.table == nil {
		return "", g.invalid
	}
	return g.table.DDL(), nil
}

// Do records token for resource and runs fn in a transaction, or returns
// [fencing.ErrStale] without running it. Calls for one resource run one at a
// time, at the connection's own isolation level, and fn runs at most once.
//
// Do commits if fn returns nil. Otherwise it rolls fn's work back and returns
// fn's error, and the token stays recorded. Nothing is fenced once the
// transaction has ended, so fn must leave that to Do.
func (g *Guard) Do(ctx context.Context, resource string, token fencing.Token, fn func(pgx.Tx) error) error {
	return g.do(ctx, resource, token, fencing.Exclusive, fn)
}

// DoShared is [Guard.Do] for a holder of a shared lock. Only a later exclusive
// access makes token stale.
//
// It runs fn in a read-only transaction that sees one snapshot, in which no later
// holder has written. The fence is not locked, so readers run side by side. A
// later TRUNCATE gets past a snapshot, and so is not fenced.
func (g *Guard) DoShared(ctx context.Context, resource string, token fencing.Token, fn func(pgx.Tx) error) error {
	return g.do(ctx, resource, token, fencing.Shared, fn)
}

func (g *Guard) do(ctx context.Context, resource string, token fencing.Token, access fencing.Access, fn func(pgx.Tx) error) error {
	if err := cmp.Or(g.invalid, fencing.Check(resource, token, 0)); err != nil {
		return err
	}
	conn, err := g.pool.Acquire(ctx)
	if err != nil {
		return g.table.Failure(ctx, "connecting for", err)
	}
	defer conn.Release()
	begin := func(kind fencetable.Kind) (fencetable.Tx, error) {
		tx, err := conn.BeginTx(ctx, txOptions[kind])
		return transaction{tx}, err
	}
	return g.table.Do(ctx, begin, resource, token, access, func(tx fencetable.Tx) error { return fn(tx.(transaction).Tx) })
}

// Check records token for resource in a transaction of the caller's, or returns
// [fencing.ErrStale]. After any error, roll tx back.
//
// Call it first in tx: what tx read earlier is not fenced. A rollback to an
// earlier savepoint undoes it. The token is recorded only if tx commits, so
// commit even a tx that only read, if a later one acts on what it saw. For
// several resources, check them in the same order everywhere.
func (g *Guard) Check(ctx context.Context, tx pgx.Tx, resource string, token fencing.Token) error {
	return g.check(ctx, tx, resource, token, fencing.Exclusive)
}

// CheckShared is [Guard.Check] for a holder of a shared lock. Only a later
// exclusive access makes token stale. The transaction may write other data, but
// not the resource. It locks the fence as Check does, so such readers take turns.
func (g *Guard) CheckShared(ctx context.Context, tx pgx.Tx, resource string, token fencing.Token) error {
	return g.check(ctx, tx, resource, token, fencing.Shared)
}

func (g *Guard) check(ctx context.Context, tx pgx.Tx, resource string, token fencing.Token, access fencing.Access) error {
	if err := cmp.Or(g.invalid, fencing.Check(resource, token, 0)); err != nil {
		return err
	}
	return g.table.Check(ctx, transaction{tx}, resource, token, access)
}
