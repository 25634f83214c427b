package protocol

import (
	"time"

	"github.com/redfence/redfence/internal/wire"
)

// A Caller waits for one operation. It is put in [Output.Finished] at the end.
type Caller interface{ Wake() }

// An Operation is something that a caller has started.
type Operation interface {
	// Result reports whether the operation is over, and its error.
	Result() (over bool, err error)
	// Cancel ends an operation that is not over. Its error is then why it was still waiting.
	Cancel()
}

// An op is what all operations share. It waits for one round or timer at a time.
type op struct {
	c      *Client
	caller Caller
	round  *round // the latest
	timer  timer
	over   bool
	err    error
}

func (o *op) Result() (over bool, err error) { return o.over, o.err }

// callerIsLeaving reports whether the caller has given up, and is on its way to say so.
func (o *op) callerIsLeaving() bool {
	caller, ok := o.caller.(interface{ Leaving() bool })
	return ok && caller.Leaving()
}

func (o *op) Cancel() {
	var rs replies
	if o.round != nil {
		rs = o.round.replies
	}
	o.finish(o.c.noQuorum(rs))
}

// ask sends a request to every master, and goes on with then.
func (o *op) ask(request *wire.Request, enough func(replies) bool, then func(replies)) {
	o.round = o.c.newRound(enough, then).ask(o.c.all, request)
}

// askEach sends each master its own request, if any, and goes on once all have answered.
func (o *op) askEach(requestFor func(master int) *wire.Request, then func(replies)) {
	o.round = o.c.newRound(replies.complete, then)
	o.round.askEach(requestFor)
}

func (o *op) after(d time.Duration, then func()) { o.c.after(&o.timer, d, then) }

func (o *op) finish(err error) {
	if o.over {
		return
	}
	o.over, o.err = true, err
	o.round.stop()
	o.round = nil
	o.c.timers.stop(&o.timer)
	if o.caller != nil {
		o.c.Out.Finished = append(o.c.Out.Finished, o.caller)
	}
}
