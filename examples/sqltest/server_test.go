package sqltest

import (
	"database/sql"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/redfence/redfence/internal/testkit/daemon"
)

const patience = 2 * time.Minute

var postgres, mariadb = daemon.Postgres(), daemon.MariaDB()

func TestMain(m *testing.M) {
	defer postgres.Stop()
	defer mariadb.Stop()
	m.Run()
}

// administer runs a statement on a connection of its own.
func administer(t *testing.T, driver, dsn, statement string) {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	run(t, db, statement)
}
