// Load takes and releases locks until its input ends, and prints a line of JSON
// for each call. It is built against release 1 too, so it uses nothing newer.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/redlock"
)

const (
	hold    = 5 * time.Millisecond
	pause   = 20 * time.Millisecond
	permits = 2
)

type load struct {
	client *redlock.Client
	clock  history.Clock
	id     int

	mu  sync.Mutex
	out *json.Encoder
}

func main() {
	origin := flag.Int64("origin", 0, "the start of the run")
	id := flag.Int("client", 0, "this client's number")
	maxTTL := flag.Duration("max-ttl", time.Second, "the max TTL")
	flag.Parse()
	logging.Disable()
	client, err := redlock.Open(flag.Args(), redlock.WithMaxTTL(*maxTTL), redlock.WithNodeTimeout(30*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	l := &load{client: client, clock: history.NewClock(history.Origin(*origin)), id: *id, out: json.NewEncoder(os.Stdout)}

	ctx, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	repeat := func(n int, work func()) {
		for range n {
			workers.Go(func() {
				for ctx.Err() == nil {
					work()
				}
			})
		}
	}
	// These come back at once, so that the other release only gets in by the queue.
	repeat(2, func() { l.wait(ctx, "lock", 0, "job") })
	repeat(1, func() { l.wait(ctx, "several", 0, "job", "ledger") })
	repeat(2*permits, func() { l.wait(ctx, "semaphore", permits, "pool") })
	n := 0
	repeat(1, func() { // nobody else wants these, so a refusal is a pause in locking
		n++
		name := fmt.Sprint("own-", *id, "-", n)
		l.record(ctx, history.Acquire{Workload: "free", Names: []string{name}}, func() (*redlock.Lease, error) {
			return client.TryAcquire(ctx, name, redlock.WithTTL(*maxTTL))
		})
		time.Sleep(pause)
	})

	_, err = io.Copy(io.Discard, os.Stdin)
	stop()
	workers.Wait() // with no Close, where release 1 would wait for masters that refuse it
	if err != nil {
		log.Fatal(err)
	}
}

func (l *load) wait(ctx context.Context, workload string, permits int, names ...string) {
	l.record(ctx, history.Acquire{Workload: workload, Names: names, Permits: permits}, func() (*redlock.Lease, error) {
		if permits > 0 {
			return l.client.Acquire(ctx, names[0], redlock.WithTTL(time.Second), redlock.WithPermits(permits))
		}
		return l.client.AcquireAll(ctx, names, redlock.WithTTL(time.Second))
	})
}

func (l *load) record(ctx context.Context, a history.Acquire, acquire func() (*redlock.Lease, error)) {
	a.Client, a.Call = l.id, l.clock.Now()
	lease, err := acquire()
	a.Return = l.clock.Now()
	switch {
	case err == nil:
		time.Sleep(hold)
		a.Outcome, a.Token, a.Permit = history.OK, lease.Token(), lease.Permit()
		a.Until = min(l.clock.At(lease.Until()), l.clock.Now())
		_ = lease.Release(context.Background()) // it may have run out
	case ctx.Err() != nil:
		return
	default:
		a.Outcome, a.Error = history.Refused, err.Error()
		time.Sleep(pause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.out.Encode(a); err != nil {
		log.Panic(err)
	}
}
