package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
)

const (
	handOverWait = 10 * time.Millisecond // the waiter waits for once to twice this long
	minHandOvers = 10
	coldClients  = 50
)

// handOver times a lone waiter from the holder's call to Release. Each
// hand-over has beside it an acquire of a free name, after the same pause.
func handOver(ctx context.Context, t *trial) (result.Figures, error) {
	clients, err := t.open(ctx, 2, t.config())
	if err != nil {
		return nil, err
	}
	handOvers, free := newLatencies(), newLatencies()
	for i, began := 0, time.Now(); i < minHandOvers || time.Since(began) < t.Duration; i++ {
		uncontended, passed, err := handOverOnce(ctx, clients[0], clients[1], fmt.Sprint("lock:", i))
		if err != nil {
			return nil, err
		}
		free.add(uncontended)
		handOvers.add(passed)
	}
	return result.Figures{
		result.HandOverP50: handOvers.at(50), result.HandOverP99: handOvers.at(99), result.AcquireP50: free.at(50),
	}, nil
}

func handOverOnce(ctx context.Context, holder, waiter peer.Client, name string) (uncontended, passed time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pause := handOverWait + rand.N(handOverWait)
	sleep(ctx, pause)
	began := time.Now()
	lease, err := holder.Acquire(ctx, name)
	if err != nil {
		return 0, 0, err
	}
	uncontended = time.Since(began)

	// The holder's slowest votes get time to arrive, or the waiter would race them.
	sleep(ctx, handOverWait/5)
	var waiting errgroup.Group
	var granted time.Time
	waiting.Go(func() error {
		lease, err := acquireThroughErrors(ctx, waiter, name)
		if err != nil {
			return err
		}
		granted = time.Now()
		_ = lease.Release(ctx) // the name is not used again
		return nil
	})
	sleep(ctx, pause)
	released := time.Now()
	_ = lease.Release(ctx) // a failure shows as a slow hand-over
	err = waiting.Wait()
	return uncontended, granted.Sub(released), err
}

// coldStart opens many clients at once on masters that have never granted a lock.
func coldStart(ctx context.Context, t *trial) (result.Figures, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience) // a master that sits out needs one
	defer cancel()
	began := time.Now()
	clients, err := t.openCold(coldClients, t.config())
	if err != nil {
		return nil, err
	}
	var starts errgroup.Group
	waits := make([]time.Duration, len(clients))
	for i, client := range clients {
		starts.Go(func() error {
			_, err := client.Acquire(ctx, fmt.Sprint("lock:", i))
			waits[i] = time.Since(began)
			return err
		})
	}
	err = starts.Wait()
	return result.Figures{result.FirstLock: ms(slices.Min(waits)), result.LastLock: ms(slices.Max(waits))}, err
}
