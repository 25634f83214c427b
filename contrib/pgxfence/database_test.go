package pgxfence_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/redfence/redfence/contrib/pgxfence"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/daemon"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

var (
	postgres  = daemon.Postgres()
	pgbouncer = daemon.PgBouncer(postgres)
)

func TestMain(m *testing.M) {
	defer postgres.Stop()
	defer pgbouncer.Stop()
	if err := postgres.Start(); err != nil {
		log.Panic(err)
	}
	if err := os.Setenv("DATABASE_URL", postgres.PostgresURL("postgres")); err != nil { // for the example
		log.Panic(err)
	}
	m.Run()
}

// A kind is a way to reach the database.
type kind struct {
	name   string
	server *daemon.Server
	params string
}

var (
	direct  = kind{"direct", postgres, ""}
	bounced = kind{"pgbouncer", pgbouncer, "&default_query_exec_mode=exec"}

	defaults = []kind{direct, bounced}
	all      = append([]kind{
		{"serializable", postgres, "&default_transaction_isolation=serializable"},
		{"pgbouncer_simple", pgbouncer, "&default_query_exec_mode=simple_protocol"},
	}, defaults...)
)

// A database is a store with a table of values.
type database struct {
	pool  *pgxpool.Pool
	guard *pgxfence.Guard
}

var databaseCount atomic.Int64

// each runs test on a new, migrated database of each kind. A schema would not
// do, since PgBouncer passes no search path on.
func each(t *testing.T, kinds []kind, test func(*testing.T, database)) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			must(t, k.server.Start())
			name := fmt.Sprint("test", databaseCount.Add(1))
			run(t, connect(t, postgres.PostgresURL("postgres")), "CREATE DATABASE "+name+" TEMPLATE template0")
			d := database{pool: connect(t, k.server.PostgresURL(name)+k.params)}.with()
			must(t, d.guard.Migrate(t.Context()))
			run(t, d.pool, `CREATE TABLE vals (name TEXT PRIMARY KEY, val TEXT)`)
			test(t, d)
		})
	}
}

func connect(t *testing.T, url string) *pgxpool.Pool {
	pool, err := pgxpool.New(t.Context(), url+"&pool_max_conns=8")
	must(t, err)
	t.Cleanup(pool.Close) // waits for every connection, so one that is not given back stops the test
	return pool
}

func (d database) with(opts ...pgxfence.Option) database {
	d.guard = pgxfence.New(d.pool, opts...)
	return d
}

func (d database) resource(t *testing.T, name string) fencetest.Resource {
	return fencetest.Resource{T: t, Store: d.store(), Name: name}
}

type querier interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
	QueryRow(context.Context, string, ...any) pgx.Row
}

const (
	getValue = `SELECT val FROM vals WHERE name = $1`
	setValue = `INSERT INTO vals VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET val = excluded.val`
)

func rowName(resource string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(resource))) }

func get(ctx context.Context, q querier, resource string) (value string, err error) {
	err = q.QueryRow(ctx, getValue, rowName(resource)).Scan(&value)
	return value, err
}

func set(ctx context.Context, q querier, resource, value string) error {
	_, err := q.Exec(ctx, setValue, rowName(resource), value)
	return err
}

// A do is a call like Guard.Do.
type do func(context.Context, string, fencing.Token, func(pgx.Tx) error) error

type store struct{ exclusive, shared do }

func (d database) store() store { return store{d.guard.Do, d.guard.DoShared} }

// joined makes a do of a call like Guard.Check.
func (d database) joined(check func(context.Context, pgx.Tx, string, fencing.Token) error) do {
	return func(ctx context.Context, resource string, token fencing.Token, fn func(pgx.Tx) error) error {
		return pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error {
			if err := check(ctx, tx, resource, token); err != nil {
				return err
			}
			return unlessMissing(fn(tx))
		})
	}
}

// read lets pgx.ErrNoRows roll its transaction back, as most callers would.
func (do do) read(ctx context.Context, resource string, token fencing.Token) (value string, err error) {
	err = do(ctx, resource, token, func(tx pgx.Tx) error {
		value, err = get(ctx, tx, resource)
		return err
	})
	return value, unlessMissing(err)
}

func (s store) Read(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return s.exclusive.read(ctx, resource, token)
}

func (s store) ReadShared(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return s.shared.read(ctx, resource, token)
}

func (s store) Write(ctx context.Context, resource string, token fencing.Token, value string) error {
	return s.exclusive(ctx, resource, token, func(tx pgx.Tx) error { return set(ctx, tx, resource, value) })
}

func unlessMissing(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func run(t *testing.T, q querier, statement string) {
	t.Helper()
	_, err := q.Exec(t.Context(), statement)
	must(t, err)
}

func scalar(t *testing.T, q querier, query string) (value string) {
	t.Helper()
	must(t, q.QueryRow(t.Context(), query).Scan(&value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
