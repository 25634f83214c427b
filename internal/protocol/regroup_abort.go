package protocol

import (
	"errors"
	"fmt"

	"github.com/redfence/redfence/internal/wire"
)

// ErrNoReturn means that a regroup may have opened its new group, and can only be finished.
var ErrNoReturn = errors.New("the regroup is past its point of no return")

// An Abort is the operation that puts back a regroup.
type Abort struct {
	op
	Unsealed Set
}

func sizeUnsealed(r wire.Reply) int { return int(r.Detail.Numbers[3]) }

// Abort unseals the masters that answer. Each decides by itself whether that is
// safe: no master is opened until every seal is final, so one whose seal is not
// has only been away. The first round merely spares the operator a half-done abort.
func (r *Regroup) Abort(c *Client, caller Caller) *Abort {
	a := &Abort{op: op{c: c, caller: caller}}
	a.ask(wire.Probe(), replies.complete, func(before replies) {
		if err := r.whyNoAbort(c, before); err != nil {
			a.finish(err)
			return
		}
		sealed := func(i int) bool { return before[i].Err == nil && sizeIn(before[i]) == wire.Regrouping }
		a.askEach(func(i int) *wire.Request {
			if !sealed(i) {
				return nil
			}
			return wire.Unseal()
		}, func(after replies) {
			var failures []MasterError
			for i, m := range before {
				if sealed(i) {
					m = after[i]
				}
				switch {
				case m.Err != nil:
					failures = append(failures, MasterError{c.Addrs[i], m.Err})
				case sizeIn(m) == wire.Regrouping:
					a.finish(fmt.Errorf("%w: the seal of %s has just become final", ErrNoReturn, c.Addrs[i]))
					return
				case sealed(i):
					a.Unsealed |= only(i)
				}
			}
			if failures != nil {
				a.finish(&RegroupError{failures})
			} else {
				a.finish(nil)
			}
		})
	})
	return a
}

func (r *Regroup) whyNoAbort(c *Client, rs replies) error {
	for i, m := range rs {
		if m.Err == nil && sizeUnsealed(m) == wire.Regrouping {
			return fmt.Errorf("%w: the seal of %s is final", ErrNoReturn, c.Addrs[i])
		}
	}
	for i, m := range rs {
		if i < r.NewSize || m.Err != nil {
			continue
		}
		switch size := sizeUnsealed(m); size {
		case 0, r.OldSize:
		case r.NewSize, wire.Retired:
			return fmt.Errorf("%w: %s has left the old group", ErrNoReturn, c.Addrs[i])
		default:
			return ConfigError("%s belongs to a group of %d masters, and the old list has %d", c.Addrs[i], size, r.OldSize)
		}
	}
	return nil
}
