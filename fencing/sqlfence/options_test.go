package sqlfence_test

// The tests that need a database are in examples/sqltest, whose module may
// require drivers.

import (
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing/sqlfence"
)

func TestInvalidSettingIsNamedByEveryMethod(t *testing.T) {
	with := func(opt sqlfence.Option) *sqlfence.Guard { return sqlfence.New(nil, sqlfence.Postgres, opt) }
	for _, bad := range []struct {
		guard *sqlfence.Guard
		names string
	}{
		{with(sqlfence.Option{}), "database is nil"},
		{sqlfence.New(nil, 0), "dialect 0"},
		{with(sqlfence.WithIdleTimeout(-time.Second)), "idle timeout"},
		{with(sqlfence.WithIdleTimeout(25 * time.Hour)), "idle timeout"},
		{with(sqlfence.WithTable("")), "table"},
		{with(sqlfence.WithTable("a.b.c")), "table"},
		{with(sqlfence.WithTable("fences\n")), "table"},
		{with(sqlfence.WithTable(`f"; DROP TABLE t; --`)), "table"},
		{with(sqlfence.WithTable(strings.Repeat("f", 64))), "table"},
	} {
		ctx := t.Context()
		for _, err := range []error{bad.guard.Migrate(ctx), bad.guard.Do(ctx, "r", 1, nil), bad.guard.Check(ctx, nil, "r", 1),
			bad.guard.DoShared(ctx, "r", 1, nil), bad.guard.CheckShared(ctx, nil, "r", 1)} {
			if err == nil || !strings.Contains(err.Error(), bad.names) {
				t.Errorf("got %v, want an error that names %q", err, bad.names)
			}
		}
	}
}

func TestDDLRefusesAnInvalidTable(t *testing.T) {
	if ddl, err := sqlfence.New(nil, sqlfence.Postgres, sqlfence.WithTable("a b")).DDL(); ddl != "" || err == nil {
		t.Errorf("got %q, %v", ddl, err)
	}
}
