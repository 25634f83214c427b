package master

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	ticketLen = 32

	resubscribeDelay = 250 * time.Millisecond
	deniedDelay      = 30 * time.Second
)

// Ticket returns a waiter's place in a queue. Tickets sort by arrival, the
// same way on every master. A client gives each arrival to one waiter only.
func Ticket(arrival int64, client uint64) string {
	var raw [ticketLen / 2]byte
	binary.BigEndian.PutUint64(raw[:], uint64(arrival))
	binary.BigEndian.PutUint64(raw[8:], client)
	return hex.EncodeToString(raw[:])
}

// A Listener hears when a client's waiters should try again. It must not block.
type Listener interface {
	// Wake says that key is free on a master, and ticket is first in its queue.
	Wake(master int, ticket, key string)
	// Subscribed says that wake-ups sent before now may have been missed.
	Subscribed(master int)
}

// Listen passes on the wake-ups for a client's tickets until [Master.Stop].
func (m *Master) Listen(client uint64, listener Listener) {
	channel := wakeChannel(m.config.Prefix, Ticket(0, client)[ticketLen/2:])
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return
	}
	m.workers.Go(func() {
		for {
			delay := resubscribeDelay
			if m.Err() == nil && Is[*DeniedError](m.subscribe(channel, listener)) {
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

func (m *Master) subscribe(channel string, listener Listener) error {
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
			listener.Subscribed(m.config.Index)
		case *redis.Message:
			if p := message.Payload; len(p) >= ticketLen {
				listener.Wake(m.config.Index, p[:ticketLen], p[ticketLen:])
			}
		}
	}
	return Explain(err, m.config.Timeout)
}
