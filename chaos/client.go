package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/redfence/redfence/chaos/internal/runner"
	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/clock"
)

// runClient is the whole life of one client process.
func runClient(ctx context.Context, locks map[string]Lock) error {
	logging.Disable() // failed dials are the point here, and the process is ours alone
	orders := json.NewDecoder(os.Stdin)
	var config workload.Config
	if err := orders.Decode(&config); err != nil {
		return fmt.Errorf("only a run starts clients: %w", err)
	}
	lock, ok := locks[config.Lock]
	if !ok {
		return fmt.Errorf("the client has no lock %q: pass Main the same locks every time", config.Lock)
	}
	lockClock := clock.NewSkewed(config.Rate)
	client, err := lock.Open(Settings{Masters: config.Masters, MaxTTL: config.MaxTTL, Clock: lockClock})
	if err != nil {
		return err
	}

	tested := workload.Lock{
		Acquire: func(ctx context.Context, names []string, ttl time.Duration, permits int) (workload.Lease, error) {
			return client.Acquire(ctx, Request{Names: slices.Clone(names), TTL: ttl, Permits: permits})
		},
	}
	if shared, ok := client.(SharedClient); ok {
		tested.Share = func(ctx context.Context, names []string, ttl time.Duration) (workload.Lease, error) {
			return shared.AcquireShared(ctx, Request{Names: slices.Clone(names), TTL: ttl})
		}
	}
	if own, ok := client.(redfenceClient); ok {
		tested.Lead = own.lead
	}
	err = workload.Run(ctx, config, tested, lockClock, orders, os.NewFile(runner.EventsFD, "events"))
	return errors.Join(err, client.Close())
}
