package fencetable

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"

	"github.com/redfence/redfence/fencing"
)

// A fence whose two tokens are equal is one row in format 1. Otherwise that row
// has format 2 and holds Highest, and a second row holds Written. A new column
// would need an ALTER TABLE, and the right to run one.
//
// Release 1 refuses format 2, as it must: it would write without raising Written.
const (
	oneRow  = 1
	twoRows = 2
)

// keys returns the keys of a resource's rows. The first is the SHA-256 of its
// name, which no collation and no limit on key length can blur. The second is
// that with every bit flipped, and so no other name's first.
func keys(resource string) (first, second []byte) {
	digest := sha256.Sum256([]byte(resource))
	for _, b := range digest {
		second = append(second, ^b)
	}
	return digest[:], second
}

// load reads a fence with query, which is one of the statements that read.
func (t *Table) load(ctx context.Context, tx Tx, query, resource string) (fencing.Fence, error) {
	first, second := keys(resource)
	var format, highest int64
	if err := tx.QueryRow(ctx, query, first).Scan(&format, &highest); err != nil {
		return fencing.Fence{}, t.Failure(ctx, "reading a fence in", err)
	}
	if format != oneRow && format != twoRows || highest < 0 {
		return fencing.Fence{}, fmt.Errorf("%s: %w: the row of %q has format %d and token %d, and this version reads formats %d and %d",
			t.guard, fencing.ErrCorrupt, resource, format, highest, oneRow, twoRows)
	}
	written := highest
	if format == twoRows {
		err := tx.QueryRow(ctx, query, second).Scan(&format, &written)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return fencing.Fence{}, t.Failure(ctx, "reading a fence in", err)
		}
		if err != nil || format != twoRows || written < 0 || written >= highest {
			return fencing.Fence{}, fmt.Errorf("%s: %w: the second row of %q is missing or damaged", t.guard, fencing.ErrCorrupt, resource)
		}
	}
	return fencing.Fence{Highest: fencing.Token(highest), Written: fencing.Token(written)}, nil
}

// store replaces the fence old, whose first row tx has locked. A second row that
// is no longer needed stays, so that a guard needs no right to delete.
func (t *Table) store(ctx context.Context, tx Tx, resource string, old, next fencing.Fence) error {
	first, second := keys(resource)
	format := int64(oneRow)
	if next.Written != next.Highest {
		format = twoRows
	}
	if format == twoRows && old.Written == old.Highest {
		if err := tx.Exec(ctx, t.sql.lock, second, []byte(resource)); err != nil {
			return err
		}
		if err := tx.Exec(ctx, t.sql.write, format, int64(next.Written), second); err != nil {
			return err
		}
	}
	return tx.Exec(ctx, t.sql.write, format, int64(next.Highest), first)
}
