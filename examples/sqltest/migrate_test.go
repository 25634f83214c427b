package sqltest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/fencing/sqlfence"
)

func TestFormat1(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		run(t, d.db, `DROP TABLE redfence_fences`)
		fixture, err := os.ReadFile("testdata/format1_" + d.name + ".sql")
		must(t, err)
		for statement := range strings.Lines(string(fixture)) {
			run(t, d.db, strings.TrimSpace(statement))
		}
		must(t, d.set(t.Context(), d.db, "report", "kept"))
		must(t, d.guard.Migrate(t.Context()))
		d.resource(t, "report").Fixture()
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
