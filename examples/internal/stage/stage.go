// Package stage gives the examples throwaway masters and a folder for their
// data. A real program passes its own masters to redlock.Open.
package stage

import (
	"context"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

// An Example is a program that uses client, and keeps its files in dir.
type Example func(ctx context.Context, client *redlock.Client, dir string) error

// Run runs example and cleans up. It ends the process if anything fails.
func Run(example Example) {
	if err := run(example); err != nil {
		log.Fatal(err)
	}
}

func run(example Example) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()

	masters, err := redlocktest.New(5)
	if err != nil {
		return err
	}
	defer func() { _ = masters.Close() }()
	dir, err := os.MkdirTemp("", "redfence-example-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	client, err := redlock.Open(masters.Addrs())
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	return example(ctx, client, dir)
}
