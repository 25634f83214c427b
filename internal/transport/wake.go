package transport

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/wire"
)

const (
	resubscribeDelay = 250 * time.Millisecond
	deniedDelay      = 30 * time.Second
	// A subscription that has been quiet for this long is asked if it is still there.
	quietFor = 15 * time.Second
)

// Listen passes on the wake-ups for a client's tickets until [Master.Stop].
func (m *Master) Listen(client uint64) {
	channel := wire.WakeChannel(m.config.Prefix, client)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return
	}
	m.workers.Go(func() {
		for {
			delay := resubscribeDelay
			if m.Err() == nil && wire.IsFinal(wire.AfterEntry(m.subscribe(channel))) {
				delay = deniedDelay // waiters poll meanwhile
			}
			select {
			case <-time.After(delay):
			case <-m.ctx.Done():
				return
			}
		}
	})
}

func (m *Master) subscribe(channel string) (err error) {
	defer survive(&err)
	sub := m.client.Subscribe(m.ctx)
	// Cancellation does not interrupt a read. Closing does.
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	m.mu.Lock()
	m.health.resubscribe = cancel
	m.mu.Unlock()
	m.workers.Go(func() {
		<-ctx.Done()
		_ = sub.Close()
	})

	err = sub.Subscribe(ctx, channel)
	for patience, asked, first := m.config.Timeout, true, true; err == nil; {
		var message any
		message, err = sub.ReceiveTimeout(ctx, patience)
		if patience = quietFor; !asked && errors.Is(err, os.ErrDeadlineExceeded) {
			// Subscribing again changes nothing, and unlike PING needs no further right.
			patience, asked, err = m.config.Timeout, true, sub.Subscribe(ctx, channel)
		}
		switch message := message.(type) {
		case *redis.Subscription:
			if first {
				m.config.Receiver.Subscribed(m.config.Index)
				defer m.config.Receiver.Unsubscribed(m.config.Index)
			}
			asked, first = false, false
		case *redis.Message:
			if ticket, key, ok := wire.ParseWake(message.Payload); ok {
				m.config.Receiver.Wake(m.config.Index, ticket, key)
			}
		}
	}
	return Explain(err, m.config.Timeout)
}
