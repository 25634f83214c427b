package sqltest

import (
	"testing"

	"github.com/redfence/redfence/internal/testkit/compat"
)

func TestRelease1sRowsOpenWhole(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		program := compat.Program(t, compat.Release1, "examples/sqltest/fence", "main.go", compat.Race())
		run(t, d.db, `DROP TABLE redfence_fences`) // release 1 makes its own
		compat.Fences(d.resource(t, "stored"), d.resource(t, "shared"), program, d.driver, d.dsn)
	})
}
