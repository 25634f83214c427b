package outbox

import (
	"slices"
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// Repeat puts a batch that got no reply back at the head of the queue. It
// reports false, and does nothing, if the batch has to fail instead: no request
// goes out a third time.
func (o *Outbox) Repeat(now time.Time, b *wire.Batch) bool {
	repeated := func(r *wire.Request) bool { return o.repeated[r] }
	if o.err != nil || len(b.Requests) == 0 || slices.ContainsFunc(b.Requests, repeated) {
		return false
	}
	o.mark(b, false)
	if o.repeated == nil {
		o.repeated = map[*wire.Request]bool{}
	}
	again := make([]entry, len(b.Requests))
	for i, r := range b.Requests {
		again[i], o.repeated[r] = entry{r, now}, true
	}
	o.queue = append(again, o.queue...)
	return true
}

// discount takes from the answers to repeated requests what their own first run may have caused.
func (o *Outbox) discount(answers []wire.Answer) {
	for i := 0; i < len(answers) && len(o.repeated) > 0; i++ {
		r, reply := answers[i].Request, &answers[i].Reply
		switch {
		case !o.repeated[r]:
		case r.Frees() && reply.Status == wire.Refused: // it may have deleted the keys itself
			reply.Status = wire.OK
		case r.Kind == wire.KindExtend && reply.Status == wire.OK: // it may have found its own refill
			*reply = wire.Failure(wire.ErrRepeated)
		}
		delete(o.repeated, r)
	}
}
