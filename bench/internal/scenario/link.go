package scenario

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
)

const (
	linkRoundTrip = 20 * time.Millisecond
	linkCallers   = 32
)

// slowLink counts an acquire in round trips. The proxy adds a little to its
// delay, so the unit is measured: an echo through it, during the same load.
func slowLink(ctx context.Context, t *trial) (result.Figures, error) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	t.opened = append(t.opened, echo)
	links, err := network.New(1, append(slices.Clone(t.rig.Addrs), echo.Addr().String()))
	if err != nil {
		return nil, err
	}
	t.opened = append(t.opened, links)
	if err := links.SetAll(network.Condition{Delay: linkRoundTrip / 2}); err != nil {
		return nil, err
	}
	addrs, n := links.Addrs(0), len(t.rig.Addrs)

	probing, stopProbing := context.WithCancel(ctx)
	var probe errgroup.Group
	echoes := newLatencies()
	probe.Go(func() error { return timeEchoes(probing, addrs[n], echo, echoes) })
	l := load{clients: 1, callers: linkCallers, stagger: linkRoundTrip}
	f, err := t.measure(ctx, l, peer.Config{Addrs: addrs[:n]}, 2*t.Duration)
	stopProbing()
	if probeErr := probe.Wait(); err == nil {
		err = probeErr
	}
	if err != nil {
		return nil, err
	}
	f[result.RoundTrip] = echoes.at(50)
	if p50, ok := f[result.AcquireP50]; ok {
		f[result.RoundTrips] = p50 / f[result.RoundTrip]
	}
	return f, nil
}

// timeEchoes sends a byte to and fro through the proxy, at least once and until ctx ends.
func timeEchoes(ctx context.Context, proxy string, echo net.Listener, into latencies) error {
	near, err := net.Dial("tcp", proxy)
	if err != nil {
		return err
	}
	defer func() { _ = near.Close() }()
	far, err := echo.Accept()
	if err != nil {
		return err
	}
	defer func() { _ = far.Close() }()
	pass := func(from io.Writer, to io.Reader) error {
		b := []byte{0}
		if _, err := from.Write(b); err != nil {
			return err
		}
		_, err := io.ReadFull(to, b)
		return err
	}
	for {
		began := time.Now()
		if err := pass(near, far); err != nil {
			return err
		}
		if err := pass(far, near); err != nil {
			return err
		}
		into.add(time.Since(began))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rand.N(linkRoundTrip)):
		}
	}
}
