// Package sqlfence runs SQL transactions behind a fencing token, on PostgreSQL,
// MySQL, MariaDB and SQLite. It imports no driver.
//
// Each resource has a row in a table of fences, in the same database as the
// data. A transaction locks that row and checks its token before it does
// anything else, and keeps the row locked to its end. A holder that pauses in
// there blocks the next one: see [WithIdleTimeout].
package sqlfence

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/redfence/redfence/fencing"
)

// maxAttempts bounds the transactions that one Do starts. Each conflict means
// that another transaction went ahead, so only a crowd can use them up.
const maxAttempts = 100

// A Guard fences the data of one database. It is safe for concurrent use.
type Guard struct {
	settings
	db      *sql.DB
	dialect Dialect
	sql     statements
	invalid error // why the settings cannot be used
}

// New returns a guard that uses db, and never closes it. If a setting is
// invalid, every method returns an error that names it.
func New(db *sql.DB, dialect Dialect, opts ...Option) *Guard {
	g := &Guard{db: db, dialect: dialect, settings: settings{table: defaultTable, idleTimeout: defaultIdleTimeout}}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&g.settings)
		}
	}
	var err error
	switch g.sql, err = dialect.statements(g.table); {
	case err != nil:
		g.invalid = fmt.Errorf("sqlfence: %w", err)
	case g.idleTimeout < 0 || g.idleTimeout > maxIdleTimeout:
		g.invalid = fmt.Errorf("sqlfence: idle timeout %v: want 0 to %v", g.idleTimeout, maxIdleTimeout)
	case db == nil:
		g.invalid = errors.New("sqlfence: the database is nil")
	}
	return g
}

// Migrate creates the table of fences if it is missing. Every process may call
// it at start-up, at the same time, and without the right to create tables once
// the table is there.
func (g *Guard) Migrate(ctx context.Context) error {
	if g.invalid != nil {
		return g.invalid
	}
	// On PostgreSQL all but one of several concurrent creators fail, despite
	// IF NOT EXISTS. What counts is whether the table is there afterwards.
	_, createErr := g.db.ExecContext(ctx, g.sql.create)
	if _, err := g.db.ExecContext(ctx, g.sql.probe); err != nil {
		return g.failure(ctx, "setting up", cmp.Or(createErr, err))
	}
	return nil
}

// Do records token for resource and runs fn in a transaction, or returns
// [fencing.ErrStale] without running it. Calls for one resource run one at a
// time, at the connection's own isolation level, and fn runs at most once.
//
// Do commits if fn returns nil. Otherwise it rolls fn's work back and returns
// fn's error, and the token stays recorded. Nothing is fenced once the
// transaction has ended, so fn has to return every error that it meets and, on
// MySQL, run no statement that commits implicitly.
func (g *Guard) Do(ctx context.Context, resource string, token fencing.Token, fn func(*sql.Tx) error) error {
	if err := cmp.Or(g.invalid, fencing.Check(resource, token, 0)); err != nil {
		return err
	}
	conn, err := g.db.Conn(ctx)
	if err != nil {
		return g.failure(ctx, "connecting for", err)
	}
	defer func() { _ = conn.Close() }()
	restore, err := g.boundSession(ctx, conn)
	if err != nil {
		return g.failure(ctx, "setting the idle timeout for", err)
	}
	defer restore()

	tx, err := g.begin(ctx, conn, resource, token)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(tx); err != nil {
		return err
	}
	return g.failure(ctx, "committing behind", tx.Commit())
}

// begin returns a transaction that has locked a fence on which token is already
// committed. Were the token to roll back with fn, a read that ends in
// sql.ErrNoRows would leave the old holder free to write.
func (g *Guard) begin(ctx context.Context, conn *sql.Conn, resource string, token fencing.Token) (*sql.Tx, error) {
	for range maxAttempts {
		tx, err := conn.BeginTx(ctx, nil)
		if err != nil {
			return nil, g.failure(ctx, "starting a transaction for", err)
		}
		raised, err := g.raise(ctx, tx, resource, token)
		switch {
		case err != nil:
			_ = tx.Rollback()
		case raised:
			err = g.failure(ctx, "committing the token to", tx.Commit())
		default:
			return tx, nil
		}
		if err != nil && !isConflict(err) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("sqlfence: the fence of %q met %d conflicts in a row", resource, maxAttempts)
}

// Check records token for resource in a transaction of the caller's, or returns
// [fencing.ErrStale]. After any error, roll tx back.
//
// Call it first in tx: what tx read earlier is not fenced, and at REPEATABLE
// READ on MySQL such a read also dates all later ones. The token is recorded
// only if tx commits, so commit even a tx that only read, if a later one acts on
// what it saw. For several resources, check them in the same order everywhere.
func (g *Guard) Check(ctx context.Context, tx *sql.Tx, resource string, token fencing.Token) error {
	if err := cmp.Or(g.invalid, fencing.Check(resource, token, 0)); err != nil {
		return err
	}
	_, err := g.raise(ctx, tx, resource, token)
	return err
}

// raise locks the fence until tx ends and applies the fencing rule. It reports
// whether token is new to the fence.
func (g *Guard) raise(ctx context.Context, tx *sql.Tx, resource string, token fencing.Token) (bool, error) {
	if err := g.boundTransaction(ctx, tx); err != nil {
		return false, g.failure(ctx, "setting the idle timeout for", err)
	}
	digest := sha256.Sum256([]byte(resource))
	if _, err := tx.ExecContext(ctx, g.sql.lock, digest[:], []byte(resource)); err != nil {
		return false, g.failure(ctx, "locking a fence in", err)
	}
	var stored, highest int64
	if err := tx.QueryRowContext(ctx, g.sql.read, digest[:]).Scan(&stored, &highest); err != nil {
		return false, g.failure(ctx, "reading a fence in", err)
	}
	if stored != format || highest < 0 {
		return false, fmt.Errorf("sqlfence: %w: the row of %q has format %d and token %d, and this version reads format %d",
			fencing.ErrCorrupt, resource, stored, highest, format)
	}
	if err := fencing.Check(resource, token, fencing.Token(highest)); err != nil || int64(token) == highest {
		return false, err
	}
	_, err := tx.ExecContext(ctx, g.sql.raise, int64(token), digest[:])
	return true, g.failure(ctx, "raising a fence in", err)
}

// failure says which step err, if any, comes from. Drivers differ in what they
// return once ctx has ended, so it adds ctx's error.
func (g *Guard) failure(ctx context.Context, step string, err error) error {
	if err == nil {
		return nil
	}
	if ended := ctx.Err(); ended != nil && !errors.Is(err, ended) {
		err = fmt.Errorf("%w: %w", ended, err)
	}
	return fmt.Errorf("sqlfence: %s table %s: %w", step, g.table, err)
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
