package sqltest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

// load replaces the table of fences with a fixture.
func (d database) load(t *testing.T, format string) {
	run(t, d.db, `DROP TABLE redfence_fences`)
	fixture, err := os.ReadFile("testdata/" + format + "_" + d.name + ".sql")
	must(t, err)
	for statement := range strings.Lines(string(fixture)) {
		run(t, d.db, strings.TrimSpace(statement))
	}
	must(t, d.set(t.Context(), d.db, "report", "kept"))
}

func TestFormat1(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		d.load(t, "format1")
		must(t, d.guard.Migrate(t.Context()))
		d.resource(t, "report").Fixture()
	})
}

func TestFormat1NeedsNoMigrationAndNoNewRight(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		d.load(t, "format1")
		if d.dialect == sqlfence.Postgres {
			d.db.SetMaxOpenConns(1)
			name := scalar(t, d.db, `SELECT current_schema()`)
			run(t, d.db, strings.ReplaceAll(`CREATE ROLE NAME; GRANT USAGE ON SCHEMA NAME TO NAME;
				GRANT SELECT, INSERT, UPDATE ON redfence_fences, vals TO NAME; SET ROLE NAME`, "NAME", name))
		}
		r := d.resource(t, "report")
		r.Fixture()
		r.Accepts(fencetest.FixtureToken+9, "after the readers")
	})
}

func TestFormat2(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		d.load(t, "format2")
		d.resource(t, "report").SharedFixture()
	})
}

// The function does what release 1 does with a row, less the lock.
func TestBesideRelease1(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		d.load(t, "format1")
		run(t, d.db, `UPDATE redfence_fences SET token = 0`)
		row := fmt.Sprintf(` WHERE digest = X'%x'`, sha256.Sum256([]byte("report")))
		if d.dialect == sqlfence.Postgres {
			row = ` WHERE digest = sha256('report')`
		}
		d.resource(t, "report").BesideRelease1(func(token fencing.Token, value string) error {
			var format, highest int64
			must(t, d.db.QueryRowContext(t.Context(), `SELECT format, token FROM redfence_fences`+row).Scan(&format, &highest))
			if format != 1 {
				return fencing.ErrCorrupt
			}
			if err := fencing.Check("report", token, fencing.Token(highest)); err != nil {
				return err
			}
			run(t, d.db, `UPDATE redfence_fences SET token = `+token.String()+row)
			return d.set(t.Context(), d.db, "report", value)
		})
	})
}

func TestDDLStandsInForMigrate(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		own := sqlfence.WithTable("own")
		ddl, err := sqlfence.New(nil, d.dialect, own).DDL()
		must(t, err)
		run(t, d.db, ddl)
		r := d.with(own).resource(t, "r")
		r.Accepts(5, "value")
		r.Refuses(4, 5)
	})
}

func TestConcurrentMigrate(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		for round := range 8 {
			d := d.with(sqlfence.WithTable(fmt.Sprint("fences", round)))
			var group errgroup.Group
			for range 6 {
				group.Go(func() error { return d.guard.Migrate(t.Context()) })
			}
			must(t, group.Wait())
			d.resource(t, "r").Accepts(1, "value")
		}
	})
}

func TestMigrateNeedsNoRightToCreateAnExistingTable(t *testing.T) {
	each(t, []kind{onPostgres}, func(t *testing.T, d database) {
		d.db.SetMaxOpenConns(1)
		run(t, d.db, `SET ROLE pg_read_all_data`)
		must(t, d.guard.Migrate(t.Context()))
		err := d.with(sqlfence.WithTable("missing")).guard.Migrate(t.Context())
		if err == nil || !strings.Contains(err.Error(), "permission denied") {
			t.Errorf("got %v, want the reason why the table was not created", err)
		}
	})
}

func TestWrongTableIsAnError(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		if err := d.with(sqlfence.WithTable("vals")).guard.Migrate(t.Context()); err == nil {
			t.Error("a table with other columns was accepted")
		}
		if err := d.with(sqlfence.WithTable("missing")).Write(t.Context(), "r", 1, "value"); err == nil {
			t.Error("a write passed with no table of fences")
		}
	})
}

func TestTableWithASchemaAndAReservedName(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		schema := scalar(t, d.db, map[sqlfence.Dialect]string{
			sqlfence.Postgres: `SELECT current_schema()`, sqlfence.MySQL: `SELECT database()`, sqlfence.SQLite: `SELECT 'main'`,
		}[d.dialect])
		qualified := d.with(sqlfence.WithTable(schema + ".Order"))
		must(t, qualified.guard.Migrate(t.Context()))
		qualified.resource(t, "r").Accepts(5, "value")
		d.with(sqlfence.WithTable("Order")).resource(t, "r").Refuses(4, 5)
		d.resource(t, "r").Accepts(1, "the default table has fences of its own")
	})
}

func TestRowShowsTheResourcesName(t *testing.T) {
	each(t, all, func(t *testing.T, d database) {
		name := bytes.Repeat([]byte("A\x00\xff'\\ "), 20_000)
		d.resource(t, string(name)).Accepts(1, "value")
		if got := scalar(t, d.db, `SELECT resource FROM redfence_fences`); got != string(name) {
			t.Errorf("the row holds %d bytes that start %.20q", len(got), got)
		}
	})
}
