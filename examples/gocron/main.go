// Gocron shows the two ways to run a gocron job on one scheduler of several: a
// lock for each run, and an elected leader.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/examples/internal/stage"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

func main() { stage.Run(run) }

// locker is a gocron.Locker. It keeps runs of a job from overlapping. gocron
// hands the job neither the token nor the lease's context, so a job that writes
// to fenced storage should call redlock.Client.Do itself.
type locker struct{ client *redlock.Client }

func (l locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	lease, err := l.client.TryAcquire(ctx, "cron:"+job, redlock.WithAutoRenew())
	if err != nil {
		return nil, err
	}
	return lock{lease}, nil
}

type lock struct{ lease *redlock.Lease }

func (l lock) Unlock(ctx context.Context) error { return l.lease.Release(ctx) }

func run(ctx context.Context, client *redlock.Client, _ string) error {
	locking := gocron.WithDistributedLocker(locker{client})
	err := client.Do(ctx, "cron:report", func(ctx context.Context, _ *redlock.Lease) error {
		return try(ctx, "while another holds the lock", locking, time.Second/2)
	})
	if err != nil {
		return err
	}
	if err := try(ctx, "once the lock is free", locking, time.Minute); err != nil {
		return err
	}

	leader, follower := election.New(client, "cron", "a"), election.New(client, "cron", "b")
	return leader.Run(ctx, func(ctx context.Context, _ fencing.Token) error {
		return errors.Join(
			try(ctx, "on a follower", gocron.WithDistributedElector(follower), time.Second/2),
			try(ctx, "on the leader", gocron.WithDistributedElector(leader), time.Minute),
		)
	})
}

// try schedules a frequent job, and prints whether it ran within wait.
func try(ctx context.Context, when string, option gocron.SchedulerOption, wait time.Duration) error {
	scheduler, err := gocron.NewScheduler(option)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	ran := errors.New("the job ran")
	ctx, finish := context.WithCancelCause(ctx)
	defer finish(nil)

	_, err = scheduler.NewJob(gocron.DurationJob(50*time.Millisecond), gocron.NewTask(func() { finish(ran) }), gocron.WithName("report"))
	if err == nil {
		scheduler.Start()
		<-ctx.Done()
		fmt.Printf("%s, the job ran: %v\n", when, errors.Is(context.Cause(ctx), ran))
	}
	return errors.Join(err, scheduler.Shutdown())
}
