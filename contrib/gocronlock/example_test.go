package gocronlock_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/redfence/redfence/contrib/gocronlock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

// open stands in for redlock.Open with your own masters.
func open() (client *redlock.Client, done func()) {
	masters, err := redlocktest.New(3)
	if err != nil {
		log.Panic(err)
	}
	if client, err = redlock.Open(masters.Addrs()); err != nil {
		log.Panic(err)
	}
	return client, func() { _, _ = client.Close(), masters.Close() }
}

// runOnce schedules a job named report, and returns the result of its first run.
func runOnce(option gocron.SchedulerOption, job func(context.Context) error) error {
	scheduler, err := gocron.NewScheduler(option)
	if err != nil {
		return err
	}
	defer func() { _ = scheduler.Shutdown() }()
	result := make(chan error)
	_, err = scheduler.NewJob(gocron.DurationJob(time.Second), gocron.NewTask(func(ctx context.Context) {
		result <- job(ctx)
		<-ctx.Done()
	}), gocron.WithName("report"), gocron.WithSingletonMode(gocron.LimitModeReschedule))
	if err != nil {
		return err
	}
	scheduler.Start()
	return <-result
}

func Example() {
	client, done := open()
	defer done()
	var storage fencing.Guard

	locker := gocronlock.New(client)
	err := runOnce(gocron.WithDistributedLocker(locker), func(ctx context.Context) error {
		lease, err := locker.Lease("report")
		if err != nil {
			return err
		}
		ctx, cancel := lease.Within(ctx)
		defer cancel()
		return storage.Do(ctx, "report", lease.Token(), func() error {
			fmt.Println("writing the report")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// writing the report
	// <nil>
}

func ExampleElector() {
	client, done := open()
	defer done()
	var storage fencing.Guard

	elector := gocronlock.NewElector(client, "scheduler", "host-1")
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { _ = elector.Run(ctx) }()

	err := runOnce(gocron.WithDistributedElector(elector), func(context.Context) error {
		term, token, err := elector.Term()
		if err != nil {
			return err
		}
		return storage.Do(term, "report", token, func() error {
			fmt.Println("the leader writes the report")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// the leader writes the report
	// <nil>
}
