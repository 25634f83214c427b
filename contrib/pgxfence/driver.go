package pgxfence

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/redfence/redfence/internal/fencetable"
)

var txOptions = map[fencetable.Kind]pgx.TxOptions{
	fencetable.Ordinary: {},
	fencetable.Record:   {IsoLevel: pgx.ReadCommitted},
	fencetable.Snapshot: {IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly},
}

// transaction is a [fencetable.Tx].
type transaction struct{ pgx.Tx }

func (t transaction) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := t.Tx.Exec(ctx, statement, args...)
	return err
}

func (t transaction) QueryRow(ctx context.Context, query string, key []byte) fencetable.Row {
	return t.Tx.QueryRow(ctx, query, key)
}
