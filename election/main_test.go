package election_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/redisfence"
	"github.com/redfence/redfence/redlock"
)

const termTTL = 500 * time.Millisecond

// TestMain makes this binary a candidate process when a test starts it as one.
func TestMain(m *testing.M) {
	if masters := os.Getenv("CANDIDATE_MASTERS"); masters != "" {
		log.Fatal(candidate(strings.Split(masters, ","), os.Getenv("CANDIDATE_STORAGE")))
	}
	goleak.VerifyTestMain(m)
}

// candidate campaigns until its input is closed. As leader it appends its token
// to a fenced list, and prints what became of each term's first and last write.
func candidate(masters []string, storage string) error {
	client, err := redlock.Open(masters, redlock.WithNodeTimeout(termTTL))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	guard := redisfence.New(redis.NewClient(&redis.Options{Addr: storage}))
	push := redisfence.NewScript(`return redis.call('RPUSH', KEYS[1], ARGV[1])`)

	return election.New(client, name, "candidate", redlock.WithTTL(termTTL)).Run(ctx, func(term context.Context, token fencing.Token) error {
		for wrote := false; term.Err() == nil; {
			time.Sleep(5 * time.Millisecond) // a pause here makes the next write a stale one
			switch err := guard.Do(ctx, "log", token, push, []string{"log"}, token.String()).Err(); {
			case errors.Is(err, fencing.ErrStale):
				fmt.Println("refused", token)
			case err == nil && !wrote:
				wrote = true
				fmt.Println("leads", token)
			}
		}
		return term.Err()
	})
}
