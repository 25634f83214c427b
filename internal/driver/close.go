package driver

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redfence/redfence/internal/protocol"
)

// busyGrace is how long Close waits for the holders of busy leases.
const busyGrace = time.Second

// Refuse ends the calls that wait with [protocol.ErrClosed], and takes no new ones.
func (d *Driver) Refuse() {
	d.Enter()
	if !d.refusing {
		d.refusing = true
		close(d.closing)
	}
	d.Leave()
	d.calls.Wait()
}

// Close refuses calls, ends and frees the leases, lets the masters clean up for
// two node timeouts at most, and joins the driver's goroutines. If a busy lease
// keeps it waiting it returns, and the rest happens once that lease is freed.
func (d *Driver) Close() error { return d.closeOnce() }

func (d *Driver) close() error {
	d.Refuse()
	d.Enter().Close()
	d.Leave()

	freed := d.when(func(c *protocol.Client) bool { return !c.HasLeases() })
	select {
	case <-freed:
		return d.disconnect()
	case <-time.After(busyGrace):
		go func() {
			<-freed
			_ = d.disconnect() // nobody is left to tell
		}()
		return nil
	}
}

func (d *Driver) disconnect() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*d.config.NodeTimeout)
	defer cancel()
	for _, m := range d.masters {
		m.Drain(ctx)
	}
	select {
	case <-d.when(func(c *protocol.Client) bool { return !c.Rejoining() }):
	case <-ctx.Done():
	}
	close(d.alarm.stop)
	for _, m := range d.masters {
		m.Stop()
	}

	// Only closing a connection ends a read that hangs. But go-redis prints a
	// line if one is closed just as its reply arrives, so those get a moment.
	closeAll := sync.OnceValue(func() (err error) {
		for _, client := range d.owned {
			err = errors.Join(err, client.Close())
		}
		return err
	})
	defer time.AfterFunc(100*time.Millisecond, func() { _ = closeAll() }).Stop()
	<-d.alarm.stopped
	for _, m := range d.masters {
		m.Wait()
	}
	return closeAll()
}

type condition struct {
	holds func(*protocol.Client) bool
	met   chan struct{}
}

// when returns a channel that is closed once holds is true after some event.
func (d *Driver) when(holds func(*protocol.Client) bool) <-chan struct{} {
	met := make(chan struct{})
	d.Enter()
	defer d.Leave()
	d.awaited = append(d.awaited, condition{holds, met})
	return met
}

func (d *Driver) checkConditions() {
	d.awaited = slices.DeleteFunc(d.awaited, func(c condition) bool {
		holds := c.holds(d.core)
		if holds {
			close(c.met)
		}
		return holds
	})
}
