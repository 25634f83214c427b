package scenario

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/rig"
	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
)

const (
	faultCallers  = 16
	faultDeadline = 2 * time.Second

	rollingPause = 500 * time.Millisecond

	amnesiaHold = 4 * time.Second // at most, since no lease may expire meanwhile
	killedTTL   = 2 * time.Second // the least that etcd grants
)

func faultLoad() load { return load{clients: 1, callers: faultCallers, deadline: faultDeadline} }

// degraded measures a load before and after the first servers are harmed, one
// for each harm. etcd is measured etcdTimes as long as the others.
func degraded(etcdTimes time.Duration, harms ...func(testbed.Server) error) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		clients, err := t.open(ctx, 1, t.config())
		if err != nil {
			return nil, err
		}
		l := faultLoad()
		healthy, harmed := l.newWindow(), l.newWindow()
		tr := l.start(ctx, clients, l.newWindow())
		tr.warmUp(ctx, t.Duration/6)
		tr.record(healthy)
		sleep(ctx, t.Duration)
		tr.record(harmed)
		for i, harm := range harms {
			err = errors.Join(err, harm(t.rig.Servers[i]))
		}
		// The window outlasts a timeout of one second, to see what follows it.
		length := t.Duration * 3 / 2
		if t.peer.Servers == rig.Etcd {
			length *= etcdTimes
		}
		sleep(ctx, length)
		tr.stop()

		f := harmed.figures()
		if p99, ok := healthy.figures()[result.CycleP99]; ok {
			f[result.HealthyP99] = p99
		}
		return f, err
	}
}

// rollingRestart uses the first n servers.
func rollingRestart(n int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		return t.roll(ctx, min(n, len(t.rig.Addrs)))
	}
}

func (t *trial) roll(ctx context.Context, n int) (result.Figures, error) {
	config := t.config()
	config.Addrs = config.Addrs[:n]
	clients, err := t.open(ctx, 1, config)
	if err != nil {
		return nil, err
	}
	var renewing []peer.Lease
	if t.peer.Name == peer.Redfence {
		config.Renew, renewing = true, make([]peer.Lease, 100)
		holders, err := t.open(ctx, 1, config)
		if err == nil {
			err = acquireMany(ctx, holders[0], renewing)
		}
		if err != nil {
			return nil, err
		}
	}
	w := faultLoad().newWindow()
	tr := faultLoad().start(ctx, clients, w)
	for _, server := range t.rig.Servers[:n] {
		sleep(ctx, rollingPause)
		err = errors.Join(err, server.Kill(), server.Start())
	}
	// The gap is whole only once grants are back.
	for restarted := time.Now(); err == nil && ctx.Err() == nil; {
		sleep(ctx, rollingPause)
		if w.grantedSince(restarted) {
			break
		}
		if time.Since(restarted) > patience {
			err = fmt.Errorf("no grant within %v of the last restart", patience)
		}
	}
	tr.stop()
	f := w.figures()
	if renewing != nil {
		f[result.Lost] = countLost(ctx, renewing)
	}
	return f, err
}

// emptyRestart wipes one of the bare majority on which a lease rests.
func emptyRestart(ctx context.Context, t *trial) (result.Figures, error) {
	rivals, err := t.open(ctx, 1, t.config())
	if err != nil {
		return nil, err
	}
	holder, err := t.openOnBareMajority(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	first, err := holder.Acquire(ctx, sharedName)
	if err != nil {
		return nil, err
	}
	h := holds{origin: time.Now()}

	victim := t.rig.Servers[0]
	err = victim.Wipe()
	if t.peer.Servers != rig.Etcd { // which does not take back a member without its data
		err = errors.Join(err, victim.Start())
	}
	if err != nil {
		return nil, err
	}
	restarted := time.Now()

	var rival errgroup.Group
	var granted, secondValid time.Time
	rival.Go(func() error {
		second, err := acquireThroughErrors(ctx, rivals[0], sharedName)
		if err != nil {
			return err
		}
		granted = time.Now()
		secondValid = watch(second, 10*time.Millisecond)
		return nil
	})
	firstValid := watch(first, min(t.Duration, amnesiaHold))
	_ = first.Release(ctx) // it reaches no majority that knows it
	if err := rival.Wait(); err != nil {
		return nil, err
	}
	h.add(0, h.origin, firstValid)
	h.add(1, granted, secondValid)
	return result.Figures{result.TwoHolders: h.overlaps(), result.Replacement: ms(granted.Sub(restarted))}, nil
}

func (t *trial) openOnBareMajority(ctx context.Context) (peer.Client, error) {
	links, err := network.New(1, t.rig.Addrs)
	if err != nil {
		return nil, err
	}
	t.opened = append(t.opened, links)
	for i := len(t.rig.Addrs)/2 + 1; i < len(t.rig.Addrs); i++ {
		if err := links.Set(0, i, network.Condition{Refused: true}); err != nil {
			return nil, err
		}
	}
	clients, err := t.open(ctx, 1, peer.Config{Addrs: links.Addrs(0)})
	if err != nil {
		return nil, err
	}
	return clients[0], nil
}

// watch holds a lease for d, and returns the last time at which it was surely valid.
func watch(lease peer.Lease, d time.Duration) time.Time {
	began := time.Now()
	valid := began.Add(-time.Hour) // before its grant, which means never
	for now := began; now.Sub(began) < d; now = time.Now() {
		if lease.Valid() {
			valid = now
		}
		time.Sleep(time.Millisecond)
	}
	return valid
}

// acquireThroughErrors asks again where a library gives up, as its user would.
func acquireThroughErrors(ctx context.Context, client peer.Client, name string) (peer.Lease, error) {
	for {
		lease, err := client.Acquire(ctx, name)
		if err == nil || ctx.Err() != nil {
			return lease, err
		}
		sleep(ctx, afterFailure)
	}
}

func killedHolder(ctx context.Context, t *trial) (result.Figures, error) {
	config := t.config()
	config.TTL = killedTTL
	waiters, err := t.open(ctx, 1, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	holder, err := startChild(ctx, job{Peer: t.peer.Name, Holder: &config})
	if err != nil {
		return nil, err
	}
	_, err = holder.next()
	killed := time.Now()
	holder.kill()
	if err != nil {
		return nil, err
	}
	if _, err := acquireThroughErrors(ctx, waiters[0], sharedName); err != nil {
		return nil, err
	}
	return result.Figures{result.Replacement: ms(time.Since(killed))}, nil
}

func holdUntilKilled(ctx context.Context, p peer.Peer, config peer.Config, ready func()) error {
	client, err := p.Open(config)
	if err != nil {
		return err
	}
	if _, err = client.Acquire(ctx, sharedName); err == nil {
		ready()
	}
	return errors.Join(err, client.Close())
}
