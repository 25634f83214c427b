// Gorm runs GORM's queries behind a fence, in the PostgreSQL database at
// DATABASE_URL. Two holders take turns on a counter, and then the first one
// tries again with its old token.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/redfence/redfence/examples/internal/stage"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
	"github.com/redfence/redfence/redlock"
)

func main() { stage.Run(run) }

type exampleCounter struct {
	Name  string `gorm:"primaryKey"`
	Value int
}

// within returns a GORM session whose every query runs in tx.
func within(ctx context.Context, db *gorm.DB, tx *sql.Tx) *gorm.DB {
	session := db.WithContext(ctx) // has a Statement of its own
	session.Statement.ConnPool = tx
	return session
}

func run(ctx context.Context, client *redlock.Client, _ string) error {
	url := os.Getenv("DATABASE_URL")
	if url == "" {
		return errors.New("set DATABASE_URL to a PostgreSQL database that this example may write to")
	}
	db, err := gorm.Open(postgres.Open(url))
	if err != nil {
		return err
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	defer func() { _ = pool.Close() }()
	guard := sqlfence.New(pool, sqlfence.Postgres)
	if err := errors.Join(guard.Migrate(ctx), db.AutoMigrate(&exampleCounter{})); err != nil {
		return err
	}

	count := func(ctx context.Context, token fencing.Token) error {
		return guard.Do(ctx, "invoices", token, func(tx *sql.Tx) error {
			db, counter := within(ctx, db, tx), exampleCounter{Name: "invoices"}
			if err := db.FirstOrCreate(&counter).Error; err != nil {
				return err
			}
			counter.Value++
			fmt.Println("invoice", counter.Value)
			return db.Save(&counter).Error
		})
	}
	var tokens []fencing.Token
	for range 2 {
		err := client.Do(ctx, "invoices", func(ctx context.Context, lease *redlock.Lease) error {
			tokens = append(tokens, lease.Token())
			return count(ctx, lease.Token())
		})
		if err != nil {
			return err
		}
	}
	fmt.Println("the first holder is stale:", errors.Is(count(ctx, tokens[0]), fencing.ErrStale))
	return nil
}
