package sqlfence

import (
	"context"
	"database/sql"

	"github.com/redfence/redfence/internal/fencetable"
)

// A Dialect is a kind of database.
type Dialect int

// The databases that a [Guard] works with.
const (
	Postgres Dialect = iota + 1
	MySQL            // and MariaDB
	SQLite           // needs a busy timeout on every connection, or calls fail where they should wait
)

func (d Dialect) txOptions(kind fencetable.Kind) *sql.TxOptions {
	switch {
	case kind == fencetable.Snapshot && d == SQLite: // has only the one level
		return &sql.TxOptions{ReadOnly: true}
	case kind == fencetable.Snapshot:
		return &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	case kind == fencetable.Record && d == Postgres: // MySQL's statement log forbids this level
		return &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	}
	return nil
}

// transaction is a [fencetable.Tx].
type transaction struct{ tx *sql.Tx }

func (t transaction) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := t.tx.ExecContext(ctx, statement, args...)
	return err
}

func (t transaction) QueryRow(ctx context.Context, query string, key []byte) fencetable.Row {
	return t.tx.QueryRowContext(ctx, query, key)
}

func (t transaction) Commit(context.Context) error   { return t.tx.Commit() }
func (t transaction) Rollback(context.Context) error { return t.tx.Rollback() }
