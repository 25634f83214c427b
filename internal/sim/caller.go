package sim

import (
	"errors"
	"time"

	"github.com/redfence/redfence/internal/protocol"
)

// A caller is one goroutine of a user's program. It does one job after another.
type caller struct {
	*client
	own     string // a name that few others want
	current protocol.Operation
	retired bool
}

func (c *client) newCaller() *caller {
	k := &caller{client: c, own: lockName(c.w.names + len(c.callers) + c.index%2*c.w.callers*15/16)}
	c.callers = append(c.callers, k)
	c.w.busy++
	return k
}

func (k *caller) retire() {
	if !k.retired {
		k.retired = true
		k.w.busy--
	}
}

// rest comes between jobs.
func (k *caller) rest() {
	if w := k.w; w.crowd {
		k.after(0, k.work)
	} else {
		k.after(w.spread(w.latency/8, 16*w.latency), k.work)
	}
}

// backOff follows a job that failed.
func (k *caller) backOff(err error) {
	if w := k.w; errors.Is(err, protocol.ErrHeld) && !w.crowd {
		k.rest()
	} else {
		k.after(w.spread(4*w.latency, w.maxTTL/2), k.work)
	}
}

func (k *caller) work() {
	switch w := k.w; {
	case w.healing || k.closed:
		k.retire()
	case w.crowd && w.chance(0.99):
		k.lockOwn()
	default:
		pick(w.dice, w.jobs...)(k)
	}
}

// await starts an operation, and gives then its error. After patience, unless that is 0, the caller gives up.
func (k *caller) await(patience time.Duration, start func(protocol.Caller) protocol.Operation, then func(err error, gaveUp bool)) {
	var op protocol.Operation
	gaveUp := false
	op = start(wake(func() {
		_, err := op.Result()
		k.current = nil
		then(err, gaveUp)
	}))
	if k.current = op; patience > 0 {
		k.after(patience, func() {
			if over, _ := op.Result(); !over {
				gaveUp = true
				k.w.reach(callerGaveUp)
				op.Cancel()
			}
		})
	}
}

// close is a client's Close. The process lives on for as long as its holders work.
func (c *client) close() {
	c.closed = true
	c.core.Close()
	for _, k := range c.callers {
		if k.current != nil {
			k.current.Cancel()
		}
	}
}
