package sqltest

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

// A kind is a database and a way to connect to it.
type kind struct {
	name    string
	dialect sqlfence.Dialect
	params  string
}

var (
	onPostgres = kind{"postgres", sqlfence.Postgres, ""}
	onMariaDB  = kind{"mariadb", sqlfence.MySQL, ""}
	onSQLite   = kind{"sqlite", sqlfence.SQLite, "&_pragma=journal_mode(wal)"}

	servers  = []kind{onPostgres, onMariaDB}
	defaults = []kind{onPostgres, onMariaDB, onSQLite}
	all      = append([]kind{
		{"postgres_repeatable_read", sqlfence.Postgres, "&default_transaction_isolation=repeatable%20read"},
		{"postgres_serializable_simple", sqlfence.Postgres, "&default_transaction_isolation=serializable&default_query_exec_mode=simple_protocol"},
		{"mariadb_read_committed_found_rows", sqlfence.MySQL, "tx_isolation='READ-COMMITTED'&clientFoundRows=true"},
		{"mariadb_serializable_interpolated", sqlfence.MySQL, "tx_isolation='SERIALIZABLE'&interpolateParams=true"},
		{"mariadb_serializable_snapshot", sqlfence.MySQL, "tx_isolation='SERIALIZABLE'&innodb_snapshot_isolation=ON"}, // the default from 11.6
		{"sqlite_rollback_journal", sqlfence.SQLite, ""},
	}, defaults...)
)

var databaseCount atomic.Int64

// open returns an empty database.
func (k kind) open(t *testing.T) database {
	t.Helper()
	name := fmt.Sprint("test", databaseCount.Add(1))
	var driver, dsn string
	switch k.dialect {
	case sqlfence.Postgres:
		must(t, postgres.Start())
		driver, dsn = "pgx", postgres.PostgresURL("postgres")+"&search_path="+name
		administer(t, driver, dsn, "CREATE SCHEMA "+name)
	case sqlfence.MySQL:
		must(t, mariadb.Start())
		driver, dsn = "mysql", "test@tcp("+mariadb.Addr()+")/"
		administer(t, driver, dsn, "CREATE DATABASE "+name)
		dsn += name + "?"
	case sqlfence.SQLite:
		driver, dsn = "sqlite", filepath.Join(t.TempDir(), name)+"?_pragma=busy_timeout(120000)&_pragma=synchronous(off)"
	}
	db, err := sql.Open(driver, dsn+k.params)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxIdleConns(10)
	must(t, db.PingContext(t.Context()))
	return database{kind: k, db: db, driver: driver, dsn: dsn + k.params}
}

// A database is a store with a table of values.
type database struct {
	kind
	driver, dsn string
	db          *sql.DB
	guard       *sqlfence.Guard
}

// each runs test on a new, migrated database of each kind.
func each(t *testing.T, kinds []kind, test func(*testing.T, database)) {
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			d := k.open(t).with()
			must(t, d.guard.Migrate(t.Context()))
			run(t, d.db, `CREATE TABLE vals (name CHAR(64) PRIMARY KEY, val TEXT)`)
			test(t, d)
		})
	}
}

func (d database) with(opts ...sqlfence.Option) database {
	d.guard = sqlfence.New(d.db, d.dialect, opts...)
	return d
}

func (d database) resource(t *testing.T, name string) fencetest.Resource {
	return fencetest.Resource{T: t, Store: d, Name: name}
}

type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

func (d database) get(ctx context.Context, q querier, resource string) (value string, err error) {
	err = q.QueryRowContext(ctx, fmt.Sprintf(`SELECT val FROM vals WHERE name = '%x'`, sha256.Sum256([]byte(resource)))).Scan(&value)
	return value, err
}

func (d database) set(ctx context.Context, q querier, resource, value string) error {
	upsert := `INSERT INTO vals VALUES ('%x', $1) ON CONFLICT (name) DO UPDATE SET val = excluded.val`
	if d.dialect == sqlfence.MySQL {
		upsert = `REPLACE INTO vals VALUES ('%x', ?)`
	}
	_, err := q.ExecContext(ctx, fmt.Sprintf(upsert, sha256.Sum256([]byte(resource))), value)
	return err
}

// Read lets sql.ErrNoRows roll its transaction back, as most callers would.
func (d database) Read(ctx context.Context, resource string, token fencing.Token) (value string, err error) {
	err = d.guard.Do(ctx, resource, token, func(tx *sql.Tx) error {
		value, err = d.get(ctx, tx, resource)
		return err
	})
	return value, unlessMissing(err)
}

func (d database) ReadShared(ctx context.Context, resource string, token fencing.Token) (value string, err error) {
	err = d.guard.DoShared(ctx, resource, token, func(tx *sql.Tx) error {
		value, err = d.get(ctx, tx, resource)
		return err
	})
	return value, unlessMissing(err)
}

func (d database) Write(ctx context.Context, resource string, token fencing.Token, value string) error {
	return d.guard.Do(ctx, resource, token, func(tx *sql.Tx) error { return d.set(ctx, tx, resource, value) })
}

// joined is the same store through Check, in transactions of its own.
type joined struct{ database }

type check func(context.Context, *sql.Tx, string, fencing.Token) error

func (j joined) do(ctx context.Context, check check, resource string, token fencing.Token, fn func(*sql.Tx) error) error {
	tx, err := j.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := check(ctx, tx, resource, token); err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (j joined) Read(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return j.read(ctx, j.guard.Check, resource, token)
}

func (j joined) ReadShared(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return j.read(ctx, j.guard.CheckShared, resource, token)
}

func (j joined) read(ctx context.Context, check check, resource string, token fencing.Token) (value string, err error) {
	err = j.do(ctx, check, resource, token, func(tx *sql.Tx) error {
		value, err = j.get(ctx, tx, resource)
		return unlessMissing(err)
	})
	return value, err
}

func (j joined) Write(ctx context.Context, resource string, token fencing.Token, value string) error {
	return j.do(ctx, j.guard.Check, resource, token, func(tx *sql.Tx) error { return j.set(ctx, tx, resource, value) })
}

func unlessMissing(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func run(t *testing.T, q querier, statement string) {
	t.Helper()
	_, err := q.ExecContext(t.Context(), statement)
	must(t, err)
}

func scalar(t *testing.T, q querier, query string) (value string) {
	t.Helper()
	must(t, q.QueryRowContext(t.Context(), query).Scan(&value))
	return value
}

func begin(t *testing.T, db *sql.DB, level sql.IsolationLevel) *sql.Tx {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), &sql.TxOptions{Isolation: level})
	must(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
