package main

import (
	"database/sql"
	"errors"
	"log"
	"os"
	"testing"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/internal/testkit/daemon"
)

func TestMain(m *testing.M) {
	server := daemon.Postgres()
	defer server.Stop()
	if err := server.Start(); err != nil {
		log.Panic(err)
	}
	if err := os.Setenv("DATABASE_URL", server.PostgresURL("postgres")); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func Example() {
	main()
	// Output:
	// invoice 1
	// invoice 2
	// the first holder is stale: true
}

// A query that went to the pool would be unfenced, and would outlast the rollback.
func TestQueriesRunInTheGuardsTransaction(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, prepare := range []bool{false, true} {
		ctx, failure := t.Context(), errors.New("failure")
		db, err := gorm.Open(postgres.Open(os.Getenv("DATABASE_URL")), &gorm.Config{PrepareStmt: prepare})
		must(err)
		pool, err := db.DB()
		must(err)
		guard := sqlfence.New(pool, sqlfence.Postgres)
		must(errors.Join(guard.Migrate(ctx), db.AutoMigrate(&exampleCounter{})))

		rows := func(db *gorm.DB) (n int64) {
			must(db.Model(&exampleCounter{}).Where("value = -1").Count(&n).Error)
			return n
		}
		err = guard.Do(ctx, "r", 1, func(tx *sql.Tx) error {
			session := within(ctx, db, tx)
			must(session.Create(&exampleCounter{"a", -1}).Error)
			must(session.Transaction(func(nested *gorm.DB) error { return nested.Create(&exampleCounter{"b", -1}).Error }))
			if inside, outside := rows(session), rows(db); inside != 2 || outside != 0 {
				t.Errorf("the session sees %d rows and the pool %d, want 2 and 0", inside, outside)
			}
			return failure
		})
		if left := rows(db); !errors.Is(err, failure) || left != 0 {
			t.Errorf("after %v, %d rows are left", err, left)
		}
		must(pool.Close())
	}
}
