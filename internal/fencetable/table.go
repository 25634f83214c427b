// Package fencetable is the table of fences behind sqlfence and pgxfence: its
// statements, its rows and the order of its transactions, for any driver.
//
// pgxfence is a module of its own, and may be older than the root module that it
// is built with. So what this package exports can grow, but cannot change.
package fencetable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const maxIdleTimeout = 24 * time.Hour

// Settings are what a guard's options change.
type Settings struct {
	Table       string
	IdleTimeout time.Duration
}

// Defaults returns the settings of a guard with no options.
func Defaults() Settings {
	// The timeout is below InnoDB's 50 s wait for a lock, so that the next holder outlasts it.
	return Settings{Table: "redfence_fences", IdleTimeout: 30 * time.Second}
}

// A Table is one table of fences. It holds no connection.
type Table struct {
	settings Settings
	guard    string // the package that errors name
	dialect  Dialect
	sql      statements
}

// New returns the table, or an error that names an invalid setting.
func New(guard string, dialect Dialect, settings Settings) (*Table, error) {
	statements, err := dialect.statements(settings.Table)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", guard, err)
	}
	if settings.IdleTimeout < 0 || settings.IdleTimeout > maxIdleTimeout {
		return nil, fmt.Errorf("%s: idle timeout %v: want 0 to %v", guard, settings.IdleTimeout, maxIdleTimeout)
	}
	return &Table{settings: settings, guard: guard, dialect: dialect, sql: statements}, nil
}

// DDL returns the statement that creates the table, ready for a file.
func (t *Table) DDL() string { return t.sql.create + ";\n" }

// Migrate creates the table if it is missing.
func (t *Table) Migrate(ctx context.Context, exec func(statement string) error) error {
	// On PostgreSQL all but one of several concurrent creators fail, despite
	// IF NOT EXISTS. What counts is whether the table is there afterwards.
	createErr := exec(t.sql.create)
	if err := exec(t.sql.probe); err != nil {
		return t.Failure(ctx, "setting up", cmp.Or(createErr, err))
	}
	return nil
}

// IdleTimeout returns the timeout in whole units, rounded up. Zero is no bound.
func (t *Table) IdleTimeout(unit time.Duration) int64 {
	return int64((t.settings.IdleTimeout + unit - 1) / unit)
}

// Failure says which step err, if any, comes from. Drivers differ in what they
// return once ctx has ended, so it adds ctx's error.
func (t *Table) Failure(ctx context.Context, step string, err error) error {
	if err == nil {
		return nil
	}
	if ended := ctx.Err(); ended != nil && !errors.Is(err, ended) {
		err = fmt.Errorf("%w: %w", ended, err)
	}
	return fmt.Errorf("%s: %s table %s: %w", t.guard, step, t.settings.Table, err)
}
