package fencetable

import (
	"fmt"
	"regexp"
	"strings"
)

// A Dialect is a kind of database.
type Dialect int

// The numbers are those of sqlfence's constants.
const (
	Postgres Dialect = iota + 1
	MySQL
	SQLite
)

// statements is the SQL for one table.
type statements struct {
	create string
	probe  string
	// lock takes (digest, name) and locks the row, creating it with token 0. It is
	// a write even for an old row: SQLite has no other lock, and only a write makes
	// PostgreSQL or MariaDB fail a transaction whose snapshot misses the last
	// holder's commit. InnoDB skips a write that changes nothing, hence turns.
	lock string
	// read takes (digest), and reads from the transaction's snapshot.
	read string
	// readLocked is read for a transaction that has the lock. The count of affected
	// rows cannot stand in for it, since MySQL gives zero for an equal token and a
	// stale one alike.
	readLocked string
	write      string // takes (format, token, digest)
}

var tableName = regexp.MustCompile(`^([A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,62}$`)

func (d Dialect) statements(table string) (statements, error) {
	if !tableName.MatchString(table) {
		return statements{}, fmt.Errorf("table %q: want NAME or SCHEMA.NAME, each of up to 63 letters, digits and underscores, and no digit first", table)
	}
	var s statements
	quote, columns, latest := `"`, "digest, resource, format, token", ""
	switch d {
	case Postgres:
		s = statements{
			create: `CREATE TABLE IF NOT EXISTS %s (digest BYTEA PRIMARY KEY, resource BYTEA, format SMALLINT NOT NULL, token BIGINT NOT NULL)`,
			lock:   `INSERT INTO %s AS fence (digest, resource, format, token) VALUES ($1, $2, 1, 0) ON CONFLICT (digest) DO UPDATE SET token = fence.token`,
			read:   `SELECT format, token FROM %s WHERE digest = $1`,
			write:  `UPDATE %s SET format = $1, token = $2 WHERE digest = $3`,
		}
	case MySQL:
		// Without FOR UPDATE it would read the transaction's snapshot, which may be old.
		quote, columns, latest = "`", columns+", turns", " FOR UPDATE"
		s = statements{
			create: `CREATE TABLE IF NOT EXISTS %s (digest BINARY(32) PRIMARY KEY, resource LONGBLOB, format SMALLINT NOT NULL, token BIGINT NOT NULL, turns BIGINT NOT NULL DEFAULT 0) ENGINE = InnoDB`,
			lock:   `INSERT INTO %s (digest, resource, format, token) VALUES (?, ?, 1, 0) ON DUPLICATE KEY UPDATE turns = turns + 1`,
			read:   `SELECT format, token FROM %s WHERE digest = ?`,
			write:  `UPDATE %s SET format = ?, token = ? WHERE digest = ?`,
		}
	case SQLite:
		s = statements{
			create: `CREATE TABLE IF NOT EXISTS %s (digest BLOB NOT NULL PRIMARY KEY, resource BLOB, format INTEGER NOT NULL, token INTEGER NOT NULL)`,
			lock:   `INSERT INTO %s (digest, resource, format, token) VALUES (?, ?, 1, 0) ON CONFLICT (digest) DO UPDATE SET token = token`,
			read:   `SELECT format, token FROM %s WHERE digest = ?`,
			write:  `UPDATE %s SET format = ?, token = ? WHERE digest = ?`,
		}
	default:
		return statements{}, fmt.Errorf("dialect %d: want Postgres, MySQL or SQLite", d)
	}
	s.probe, s.readLocked = "SELECT "+columns+" FROM %s WHERE 1 = 0", s.read+latest
	table = quote + strings.ReplaceAll(table, ".", quote+"."+quote) + quote
	for _, statement := range []*string{&s.create, &s.probe, &s.lock, &s.read, &s.readLocked, &s.write} {
		*statement = fmt.Sprintf(*statement, table)
	}
	return s, nil
}

// lowerIdleTimeout is for PostgreSQL, and lasts until the transaction ends.
const lowerIdleTimeout = `SELECT set_config('idle_in_transaction_session_timeout', $1::text, true)
	WHERE current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND $1::text::interval`
