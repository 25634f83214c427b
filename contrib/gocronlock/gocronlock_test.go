package gocronlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/google/uuid"
	"github.com/jonboulle/clockwork"

	"github.com/redfence/redfence/contrib/gocronlock"
	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

const job = "report"

// An outcome is what one scheduler made of one tick.
type outcome struct {
	token      fencing.Token
	err        error
	fired, end time.Time
}

// A scheduler has a job for each minute, and a clock that only the test moves.
type scheduler struct {
	clock    *clockwork.FakeClock
	outcomes chan outcome
}

func newScheduler(t *testing.T, locker *gocronlock.Locker, work func()) *scheduler {
	s := &scheduler{clockwork.NewFakeClockAt(time.Unix(0, 0)), make(chan outcome, 1)}
	cron, err := gocron.NewScheduler(gocron.WithDistributedLocker(locker), gocron.WithClock(s.clock), gocron.WithStopTimeout(locktest.Patience))
	locktest.Must(t, err)
	t.Cleanup(func() { locktest.Must(t, cron.Shutdown()) })
	_, err = cron.NewJob(gocron.CronJob("* * * * *", false), gocron.NewTask(func() {
		work()
		lease, err := locker.Lease(job)
		if err != nil {
			s.outcomes <- outcome{err: err}
			return
		}
		s.outcomes <- outcome{token: lease.Token(), end: time.Now()}
	}), gocron.WithName(job), gocron.WithEventListeners(gocron.AfterLockError(func(_ uuid.UUID, _ string, err error) {
		s.outcomes <- outcome{err: err}
	})))
	locktest.Must(t, err)
	cron.Start()
	return s
}

func (s *scheduler) tick(t *testing.T) {
	locktest.Must(t, s.clock.BlockUntilContext(locktest.Context(t), 1))
	s.clock.Advance(time.Minute)
}

// runTick has the schedulers' clocks reach a tick one step apart, and returns the runs.
func runTick(t *testing.T, schedulers []*scheduler, step time.Duration) (runs []outcome) {
	fired := time.Now()
	for i, s := range schedulers {
		time.Sleep(time.Until(fired.Add(time.Duration(i) * step)))
		s.tick(t)
	}
	for _, s := range schedulers {
		if o := locktest.Await(t, "a run or a skip", s.outcomes); o.err == nil {
			o.fired = fired
			runs = append(runs, o)
		} else {
			locktest.WantErr(t, o.err, redlock.ErrHeld)
		}
	}
	return runs
}

func TestSkewedSchedulersRunEachTickOnce(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	var schedulers []*scheduler
	for range 3 {
		schedulers = append(schedulers, newScheduler(t, gocronlock.New(bed.Open()), func() { time.Sleep(5 * time.Millisecond) }))
	}
	var last fencing.Token
	for once, tries := 0, 0; once < 6; tries++ {
		runs := runTick(t, schedulers, []time.Duration{100, 10, 0}[once%3]*time.Millisecond)
		if len(runs) == 0 || tries == 30 {
			t.Fatalf("%d runs of tick %d", len(runs), tries)
		}
		late := 0
		for _, run := range runs {
			if run.token <= last {
				t.Fatalf("token %d follows %d", run.token, last)
			}
			// A busy machine can delay a scheduler past the hold, which is more skew than is promised.
			if run.end.Sub(run.fired) >= 500*time.Millisecond {
				late++
			}
		}
		if len(runs)-late > 1 {
			t.Fatalf("tick %d ran %d times within the hold", tries, len(runs)-late)
		}
		if len(runs) == 1 {
			once, last = once+1, runs[0].token
		}
		bed.AwaitHolding(job, 0)
	}
}

func TestLongJobKeepsItsLock(t *testing.T) {
	t.Parallel()
	const ttl = 3 * time.Second
	bed := locktest.WarmBed(t, 3)
	started := make(chan struct{})
	working, finish := context.WithCancel(t.Context())
	defer finish()
	long := newScheduler(t, gocronlock.New(bed.Open(), redlock.WithTTL(ttl)), func() {
		close(started)
		<-working.Done()
	})
	other := []*scheduler{newScheduler(t, gocronlock.New(bed.Open()), func() {})}

	long.tick(t)
	locktest.Await(t, "the job", started)
	time.Sleep(ttl + ttl/3)
	if runs := runTick(t, other, 0); len(runs) != 0 {
		t.Fatal("another run began beside the long one")
	}
	finish()
	first := locktest.Await(t, "the job's end", long.outcomes)
	locktest.Must(t, first.err)
	bed.AwaitHolding(job, 0)
	if runs := runTick(t, other, 0); len(runs) != 1 || runs[0].token <= first.token {
		t.Fatalf("after token %d came the runs %v", first.token, runs)
	}
}

func TestStaleRunNeverGetsTheNextRunsToken(t *testing.T) {
	t.Parallel()
	bed, ctx := locktest.WarmBed(t, 3), locktest.Context(t)
	locker := gocronlock.New(bed.Open(), redlock.WithMinHold(0))
	stale, err := locker.Lock(ctx, job)
	locktest.Must(t, err)
	lease, err := locker.Lease(job)
	locktest.Must(t, err)
	bed.AwaitHolding(job, 3)
	bed.Do(nil, "del", job)
	locktest.WantErr(t, lease.Extend(ctx, time.Second), redlock.ErrLost)
	bed.AwaitHolding(job, 0)

	_, err = locker.Lock(ctx, job)
	locktest.WantErr(t, err, redlock.ErrHeld, "has not returned")
	_, err = locker.Lease(job)
	locktest.WantErr(t, err, redlock.ErrLost)
	locktest.WantErr(t, stale.Unlock(ctx), redlock.ErrLost)

	_, err = locker.Lock(ctx, job)
	locktest.Must(t, err)
	_ = stale.Unlock(ctx)
	_, err = locker.Lease(job)
	locktest.Must(t, err)
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	client := locktest.WarmBed(t, 1).Open()
	for _, opt := range []redlock.LockOption{redlock.WithPermits(2), redlock.WithShared(), redlock.WithTTL(time.Hour)} {
		locker := gocronlock.New(client, opt)
		for range 2 {
			_, err := locker.Lock(t.Context(), job)
			locktest.WantErr(t, err, redlock.ErrConfig)
		}
		_, err := locker.Lease(job)
		locktest.WantErr(t, err, redlock.ErrConfig, "WithName")
	}
}

func TestElectorHandsOver(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	campaign := func(id string) (*gocronlock.Elector, func()) {
		e := gocronlock.NewElector(bed.Open(), "cron", id, redlock.WithTTL(time.Minute))
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() { result <- e.Run(ctx) }()
		return e, func() {
			cancel()
			locktest.WantErr(t, locktest.Await(t, "Run", result), context.Canceled)
		}
	}
	a, stopA := campaign("a")
	locktest.Eventually(t, "a to lead", func() bool { return a.IsLeader(t.Context()) == nil })
	term, first, err := a.Term()
	locktest.Must(t, err)
	b, stopB := campaign("b")
	defer stopB()
	bed.AwaitWaiters("cron", 1)
	locktest.WantErr(t, b.IsLeader(t.Context()), election.ErrNotLeader)

	stopA()
	locktest.WantErr(t, term.Err(), context.Canceled)
	locktest.WantErr(t, a.IsLeader(t.Context()), election.ErrNotLeader)
	locktest.Eventually(t, "b to lead", func() bool { return b.IsLeader(t.Context()) == nil })
	if _, second, _ := b.Term(); second <= first {
		t.Fatalf("token %d follows %d", second, first)
	}
}
