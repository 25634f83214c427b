package transport

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/wire"
)

const (
	resubscribeDelay = 250 * time.Millisecond
	deniedDelay      = 30 * time.Second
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
			if m.Err() == nil && wire.Is[*wire.DeniedError](m.subscribe(channel)) {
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

func (m *Master) subscribe(channel string) error {
	sub := m.client.Subscribe(m.ctx)
	// Cancellation does not interrupt a read. Closing does.
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	m.workers.Go(func() {
		<-ctx.Done()
		_ = sub.Close()
	})

	err := sub.Subscribe(ctx, channel)
	for err == nil {
		var message any
		message, err = sub.Receive(ctx)
		switch message := message.(type) {
		case *redis.Subscription:
			m.config.Receiver.Subscribed(m.config.Index)
		case *redis.Message:
			if ticket, key, ok := wire.ParseWake(message.Payload); ok {
				m.config.Receiver.Wake(m.config.Index, ticket, key)
			}
		}
	}
	return Explain(err, m.config.Timeout)
}
