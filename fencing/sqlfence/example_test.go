package sqlfence_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
)

// To run this, import the driver: _ "modernc.org/sqlite".
func Example() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", "file:shop.db?_pragma=busy_timeout(10000)")
	if err != nil {
		log.Fatal(err)
	}
	guard := sqlfence.New(db, sqlfence.SQLite)
	if err := guard.Migrate(ctx); err != nil {
		log.Fatal(err)
	}

	for _, token := range []fencing.Token{34, 33} {
		err := guard.Do(ctx, "report", token, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `CREATE TABLE report (body TEXT)`)
			return err
		})
		log.Println(token, "is stale:", errors.Is(err, fencing.ErrStale))
	}
}

func ExampleGuard_DDL() {
	ddl, err := sqlfence.New(nil, sqlfence.Postgres, sqlfence.WithTable("shop.fences")).DDL()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(ddl)
	// Output:
	// CREATE TABLE IF NOT EXISTS "shop"."fences" (digest BYTEA PRIMARY KEY, resource BYTEA, format SMALLINT NOT NULL, token BIGINT NOT NULL);
}
