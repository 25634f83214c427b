// Fence makes one guarded write to the tests' table of values, and prints its
// error. It is built against release 1.
//
//	fence DRIVER DSN RESOURCE TOKEN VALUE
package main

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strconv"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
)

var dialects = map[string]sqlfence.Dialect{"pgx": sqlfence.Postgres, "mysql": sqlfence.MySQL, "sqlite": sqlfence.SQLite}

func main() {
	ctx, driver, resource, value := context.Background(), os.Args[1], os.Args[3], os.Args[5]
	token, err := strconv.ParseInt(os.Args[4], 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open(driver, os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	guard := sqlfence.New(db, dialects[driver])
	if err := guard.Migrate(ctx); err != nil {
		log.Fatal(err)
	}
	upsert := `INSERT INTO vals VALUES ('%x', $1) ON CONFLICT (name) DO UPDATE SET val = excluded.val`
	if driver == "mysql" {
		upsert = `REPLACE INTO vals VALUES ('%x', ?)`
	}
	if err := guard.Do(ctx, resource, fencing.Token(token), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf(upsert, sha256.Sum256([]byte(resource))), value)
		return err
	}); err != nil {
		fmt.Print(err)
	}
}
