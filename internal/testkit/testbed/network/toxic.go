package network

import (
	"math/rand/v2"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

const toxicType = "redfence_condition"

func init() { toxics.Register(toxicType, new(toxic)) }

// A toxic applies a link's condition to one direction. It stays in place for
// good, because adding or removing one of Toxiproxy's own waits for every
// connection, and a frozen or dead peer can keep a connection from answering.
type toxic struct {
	link    *link
	replies bool
}

// GetBufferSize lets packets queue, so that their delays do not add up.
func (*toxic) GetBufferSize() int { return 1024 }

// Pipe implements [toxics.Toxic].
func (t *toxic) Pipe(stub *toxics.ToxicStub) {
	for chunk := range stub.Input {
		if !t.await(chunk) {
			break
		}
		stub.Output <- chunk
	}
	stub.Close()
	for chunk := range stub.Input {
		_ = chunk // the proxy's reader ends only if it is not blocked
	}
}

// await waits until chunk is due, and reports whether it arrives at all.
func (t *toxic) await(chunk *stream.StreamChunk) bool {
	c, changed := t.link.state()
	for c.Silent {
		<-changed
		c, changed = t.link.state()
	}
	if c.Refused || t.replies && rand.Float64() < c.ReplyLoss {
		return false
	}
	delay := c.Delay
	if c.Jitter > 0 {
		delay += rand.N(2*c.Jitter) - c.Jitter
	}
	time.Sleep(time.Until(chunk.Timestamp.Add(delay)))
	return true
}
