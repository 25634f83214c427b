package fencetable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redfence/redfence/fencing"
)

// maxAttempts bounds the transactions that one Do starts. Each conflict means
// that another transaction went ahead, so only a crowd can use them up.
const maxAttempts = 100

// A Tx is a driver's transaction.
type Tx interface {
	Exec(ctx context.Context, statement string, args ...any) error
	QueryRow(ctx context.Context, query string, key []byte) Row
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
}

// A Row is the result of a query. If there is none, Scan's error matches sql.ErrNoRows.
type Row interface{ Scan(dest ...any) error }

// A Kind is a kind of transaction.
type Kind int

const (
	// Ordinary has the connection's own isolation level.
	Ordinary Kind = iota
	// Record only raises a fence. At READ COMMITTED a crowd does that without conflicts.
	Record
	// Snapshot is read-only, and sees the database as it was at one moment.
	Snapshot
)

// Begin starts a transaction.
type Begin func(Kind) (Tx, error)

// Do runs fn in a transaction from begin, once token is committed to the fence.
// Were the token to roll back with fn, a read that ends in sql.ErrNoRows would
// leave the old holder free to write.
func (t *Table) Do(ctx context.Context, begin Begin, resource string, token fencing.Token, access fencing.Access, fn func(Tx) error) error {
	tx, err := t.enter(ctx, begin, resource, token, access)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }()
	if err := fn(tx); err != nil {
		return err
	}
	return t.Failure(ctx, "committing behind", tx.Commit(ctx))
}

// Check applies the fencing rule in tx, and locks the fence until tx ends.
func (t *Table) Check(ctx context.Context, tx Tx, resource string, token fencing.Token, access fencing.Access) error {
	_, err := t.raise(ctx, tx, resource, token, access)
	return err
}

// enter returns a transaction in which the fence admits token as it stands.
//
// An exclusive one has locked the fence. A shared one has no lock, so readers
// overlap and block nobody. Its snapshot holds the fence with the data, so it
// cannot show the work of a later writer. If the snapshot lacks token, a Record
// transaction commits it, and a new snapshot follows.
func (t *Table) enter(ctx context.Context, begin Begin, resource string, token fencing.Token, access fencing.Access) (Tx, error) {
	kind := Ordinary
	if access == fencing.Shared {
		kind = Snapshot
	}
	for range maxAttempts {
		tx, err := begin(kind)
		if err != nil {
			return nil, t.Failure(ctx, "starting a transaction for", err)
		}
		step := t.raise
		if kind == Snapshot {
			step = t.look
		}
		unrecorded, err := step(ctx, tx, resource, token, access)
		switch {
		case err != nil:
			_ = tx.Rollback(ctx)
		case unrecorded, kind == Record:
			err = t.Failure(ctx, "committing the token to", tx.Commit(ctx))
		default:
			return tx, nil
		}
		if err != nil && !isConflict(err) {
			return nil, err
		}
		switch kind {
		case Snapshot:
			kind = Record
		case Record:
			kind = Snapshot
		}
	}
	return nil, fmt.Errorf("%s: the fence of %q met %d conflicts in a row", t.guard, resource, maxAttempts)
}

// raise locks the fence until tx ends and applies the fencing rule. It reports
// whether that changed the fence.
func (t *Table) raise(ctx context.Context, tx Tx, resource string, token fencing.Token, access fencing.Access) (bool, error) {
	if err := t.bound(ctx, tx); err != nil {
		return false, err
	}
	key, _ := keys(resource)
	if err := tx.Exec(ctx, t.sql.lock, key, []byte(resource)); err != nil {
		return false, t.Failure(ctx, "locking a fence in", err)
	}
	fence, err := t.load(ctx, tx, t.sql.readLocked, resource)
	if err != nil {
		return false, err
	}
	next, err := fence.Admit(resource, token, access)
	if next == fence {
		return false, err
	}
	return true, t.Failure(ctx, "raising a fence in", t.store(ctx, tx, resource, fence, next))
}

// look applies the fencing rule to tx's snapshot. It reports whether the fence
// has to be raised first.
func (t *Table) look(ctx context.Context, tx Tx, resource string, token fencing.Token, access fencing.Access) (bool, error) {
	if err := t.bound(ctx, tx); err != nil {
		return false, err
	}
	fence, err := t.load(ctx, tx, t.sql.read, resource)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return false, err
	}
	next, err := fence.Admit(resource, token, access)
	return next != fence, err
}

// bound sets the idle timeout on PostgreSQL, where the setting ends with the
// transaction.
func (t *Table) bound(ctx context.Context, tx Tx) error {
	timeout := t.IdleTimeout(time.Millisecond)
	if t.dialect != Postgres || timeout == 0 {
		return nil
	}
	return t.Failure(ctx, "setting the idle timeout for", tx.Exec(ctx, lowerIdleTimeout, fmt.Sprintf("%dms", timeout)))
}

// isConflict reports whether the server gave a transaction up in favour of
// another: PostgreSQL above READ COMMITTED, MariaDB with snapshot isolation
// (1020), or InnoDB in a deadlock between first inserts (1213). MySQL's driver
// has no method that gives its code.
func isConflict(err error) bool {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState() == "40001"
	}
	cause := errors.Unwrap(err)
	return cause != nil && (strings.HasPrefix(cause.Error(), "Error 1020") || strings.HasPrefix(cause.Error(), "Error 1213"))
}
