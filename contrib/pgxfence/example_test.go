package pgxfence_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/redfence/redfence/contrib/pgxfence"
	"github.com/redfence/redfence/fencing"
)

func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()
	guard := pgxfence.New(pool)
	if err := guard.Migrate(ctx); err != nil {
		log.Panic(err)
	}

	for _, token := range []fencing.Token{34, 33} { // from lease.Token()
		fmt.Println(guard.Do(ctx, "report", token, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS report (body TEXT)`)
			return err
		}))
	}
	// Output:
	// <nil>
	// stale fencing token: 33 is below 34, already seen for "report"
}

func ExampleGuard_DDL() {
	ddl, err := pgxfence.New(nil, pgxfence.WithTable("shop.fences")).DDL()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(ddl)
	// Output:
	// CREATE TABLE IF NOT EXISTS "shop"."fences" (digest BYTEA PRIMARY KEY, resource BYTEA, format SMALLINT NOT NULL, token BIGINT NOT NULL);
}
