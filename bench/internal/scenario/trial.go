package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/bench/internal/rig"
)

// patience bounds a step that takes moments when all is well.
const patience = time.Minute

// A trial is one peer on servers of its own.
type trial struct {
	Settings
	peer   peer.Peer
	rig    *rig.Rig
	opened []io.Closer // closed when the trial ends, the last one first
	ready  func()      // waits until all trials that run side by side have set up
}

func (s Scenario) try(ctx context.Context, p peer.Peer, settings Settings, ready func()) (_ result.Figures, err error) {
	t := &trial{Settings: settings, peer: p, ready: ready}
	if len(settings.Masters) > 0 {
		t.rig = rig.Borrow(p.Servers, settings.Masters)
	} else if t.rig, err = rig.Start(ctx, p.Servers); err != nil {
		return nil, err
	}
	defer func() {
		for _, server := range t.rig.Servers {
			err = errors.Join(err, server.Resume()) // or clients wait for it as they close
		}
		for _, c := range slices.Backward(t.opened) {
			err = errors.Join(err, c.Close())
		}
		err = errors.Join(err, t.rig.Close())
	}()
	return s.run(ctx, t)
}

// config returns the settings of a plain client.
func (t *trial) config() peer.Config { return peer.Config{Addrs: t.rig.Addrs, Prefix: t.rig.Prefix} }

// open returns n clients that have each had a lock, so that no figure includes a cold start.
func (t *trial) open(ctx context.Context, n int, config peer.Config) ([]peer.Client, error) {
	clients, err := t.openCold(n, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, client := range clients {
		lease, err := client.Acquire(ctx, fmt.Sprint("first:", rand.Uint64()))
		if err == nil {
			err = lease.Release(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("first lock: %w", err)
		}
	}
	return clients, nil
}

func (t *trial) openCold(n int, config peer.Config) (clients []peer.Client, _ error) {
	for range n {
		client, err := t.peer.Open(config)
		if err != nil {
			return nil, err
		}
		clients, t.opened = append(clients, client), append(t.opened, client)
	}
	return clients, nil
}

func sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
