package kubelock_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/klog/v2"

	"github.com/redfence/redfence/contrib/kubelock"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
)

// A brief term ends within a test. A steady one outlasts every wait of a test.
var (
	brief  = leaderelection.LeaderElectionConfig{LeaseDuration: 7 * time.Second, RenewDeadline: 4 * time.Second, ReleaseOnCancel: true}
	steady = leaderelection.LeaderElectionConfig{LeaseDuration: time.Minute, RenewDeadline: 40 * time.Second, ReleaseOnCancel: true}
)

// elect runs client-go's elector once, with its log turned off.
func elect(ctx context.Context, config leaderelection.LeaderElectionConfig, lock *kubelock.Lock, lead func(context.Context, *redlock.Lease)) {
	config.Lock, config.RetryPeriod = lock, 200*time.Millisecond
	config.Callbacks = leaderelection.LeaderCallbacks{OnStoppedLeading: func() {}, OnStartedLeading: func(ctx context.Context) {
		if lease, err := lock.Lease(ctx); err == nil {
			lead(ctx, lease)
		}
	}}
	leaderelection.RunOrDie(klog.NewContext(ctx, klog.Logger{}), config)
}

// A contest is three candidates. It fails its test if two lead at once by
// client-go's own contexts, or if a term's token is not above the last.
type contest struct {
	t     *testing.T
	terms chan term

	mu   sync.Mutex
	last term
}

type term struct {
	*candidate
	ctx   context.Context
	lease *redlock.Lease
}

type candidate struct {
	*locktest.Client
	stop func()
}

func newContest(t *testing.T, bed *locktest.Bed, config leaderelection.LeaderElectionConfig) *contest {
	c := &contest{t: t, terms: make(chan term, 100)}
	for _, identity := range []string{"a", "b", "c"} {
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		who := &candidate{bed.Client(), func() { cancel(); running.Wait() }}
		lock := kubelock.New(who.Client.Client, name, identity)
		running.Go(func() {
			for ctx.Err() == nil {
				elect(ctx, config, lock, func(ctx context.Context, lease *redlock.Lease) { c.begin(term{who, ctx, lease}) })
			}
		})
		t.Cleanup(who.stop)
	}
	return c
}

func (c *contest) begin(next term) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.last; last.lease != nil && (last.ctx.Err() == nil || next.lease.Token() <= last.lease.Token()) {
		c.t.Errorf("term %d began after term %d, whose context says: %v", next.lease.Token(), last.lease.Token(), last.ctx.Err())
	}
	c.last = next
	c.terms <- next
}

func (c *contest) next() term {
	c.t.Helper()
	return locktest.Await(c.t, "a leader", c.terms)
}

// renews waits for a renewal that began after the call.
func (m term) renews(t *testing.T) {
	t.Helper()
	for range 2 {
		until := m.lease.Until()
		locktest.Eventually(t, "a renewal", func() bool {
			locktest.Must(t, m.lease.Err())
			return m.lease.Until().After(until)
		})
	}
}

func TestLeaderOutlastsKilledMastersAndARollingRestart(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	c := newContest(t, bed, steady)
	leader := c.next()
	for i := range 3 {
		bed.AwaitHolding(name, 3)
		bed.Kill(i)
		leader.renews(t)
		bed.Restart(i)
		locktest.AwaitState(t, leader.Client.Client, redlock.Voting, i)
		leader.renews(t)
	}
	locktest.Must(t, leader.ctx.Err())
	leader.stop()
	c.next()
}

// The lease is longer than the test's patience, so only a release explains a successor.
func TestReleaseOnCancelHandsOver(t *testing.T) {
	t.Parallel()
	c := newContest(t, locktest.WarmBed(t, 3), steady)
	for range 3 {
		c.next().stop()
	}
}

func TestLockStaysTakenWithoutReleaseOnCancel(t *testing.T) {
	t.Parallel()
	bed, config := locktest.WarmBed(t, 3), steady
	config.ReleaseOnCancel = false
	c := newContest(t, bed, config)
	leader := c.next()
	leader.stop()
	locktest.Must(t, leader.Close())
	holder, err := bed.Open().Inspect(t.Context(), name)
	if err != nil || holder.Since.After(leader.lease.Until()) {
		t.Fatalf("after the leader's stop the lock shows %+v, %v", holder, err)
	}
	bed.Elapse(config.LeaseDuration)
	c.next()
}

func TestCutLeaderStopsBeforeItsSuccessorStarts(t *testing.T) {
	t.Parallel()
	for how, cut := range map[string]func(*locktest.Link){
		"refused": (*locktest.Link).Cut,
		"silent":  func(link *locktest.Link) { link.Hold("") },
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			c := newContest(t, locktest.WarmBed(t, 3), brief)
			leader := c.next()
			for _, link := range leader.Links {
				cut(link)
			}
			successor := c.next()
			for _, link := range leader.Links {
				link.Heal()
			}
			successor.stop()
			c.next()
		})
	}
}

func TestBrokenLockEndsTheTermAndTheElectorCanRunAgain(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 1)
	lock := kubelock.New(bed.Open(), name, "a")
	run := func(end func(resign func())) {
		ctx, resign := context.WithCancel(t.Context())
		defer resign()
		started, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			elect(ctx, brief, lock, func(context.Context, *redlock.Lease) { close(started) })
		}()
		locktest.Await(t, "a term", started)
		end(resign)
		locktest.Await(t, "the elector to stop", stopped)
	}
	run(func(func()) { bed.Do(nil, "del", name) })
	run(func(resign func()) { resign() })
}

const mastersVariable = "KUBELOCK_TEST_MASTERS"

// With the variable set, the test program is a candidate that prints its token.
func TestMain(m *testing.M) {
	masters := os.Getenv(mastersVariable)
	if masters == "" {
		os.Exit(m.Run())
	}
	client, err := redlock.Open(strings.Split(masters, ","))
	if err != nil {
		log.Fatal(err)
	}
	go elect(context.Background(), brief, kubelock.New(client, name, "doomed"), func(_ context.Context, lease *redlock.Lease) {
		fmt.Println(lease.Token())
	})
	_, _ = io.Copy(io.Discard, os.Stdin) // so that it cannot outlive the test
}

func TestKilledLeaderIsReplaced(t *testing.T) {
	t.Parallel()
	bed := locktest.WarmBed(t, 3)
	process := exec.CommandContext(locktest.Context(t), os.Args[0])
	process.Env = append(os.Environ(), mastersVariable+"="+strings.Join(bed.Addrs(), ","))
	_, err := process.StdinPipe()
	locktest.Must(t, err)
	out, err := process.StdoutPipe()
	locktest.Must(t, err)
	locktest.Must(t, process.Start())
	defer func() { _ = process.Wait() }()
	defer func() { _ = process.Process.Kill() }()
	var first fencing.Token
	_, err = fmt.Fscan(out, &first)
	locktest.Must(t, err)

	c := newContest(t, bed, steady)
	locktest.Must(t, process.Process.Kill())
	if second := c.next().lease.Token(); second <= first {
		t.Fatalf("token %d follows %d", second, first)
	}
}
