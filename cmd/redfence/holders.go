package main

import (
	"fmt"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

// subject says what a holder holds.
func subject(name string, h redlock.Holder) string {
	if h.Semaphore {
		return fmt.Sprintf("permit %d of %q", h.Permit, name)
	}
	return fmt.Sprintf("%q", name)
}

func verb(h redlock.Holder) string {
	if h.Shared {
		return "shared"
	}
	return "held"
}

// heldFor reports false for a holder of release 1, which does not say.
func heldFor(h redlock.Holder) (time.Duration, bool) {
	return max(0, time.Since(h.Since)), !h.Since.IsZero()
}

// A lockReport is a lock in JSON. Its own fields are those of its first holder.
type lockReport struct {
	Name       string `json:"name"`
	NameBase64 []byte `json:"name_base64,omitempty"`
	Held       bool   `json:"held"`
	*holderReport
	Holders []*holderReport `json:"holders,omitempty"` // for readers and permits
}

type holderReport struct {
	Owner       string        `json:"owner"`
	OwnerBase64 []byte        `json:"owner_base64,omitempty"`
	Token       fencing.Token `json:"token"`
	LeftMS      int64         `json:"left_ms"`
	Waiters     int           `json:"waiters"`
	Foreign     bool          `json:"foreign,omitempty"`
	HeldMS      *int64        `json:"held_ms,omitempty"`
	Shared      bool          `json:"shared,omitempty"`
	Permit      *int          `json:"permit,omitempty"`
}

func reportLock(name string, holders []redlock.Holder) lockReport {
	r := lockReport{Name: name, NameBase64: exact(name), Held: len(holders) > 0}
	for _, h := range holders {
		report := &holderReport{Owner: h.Owner, OwnerBase64: exact(h.Owner), Token: h.Token, LeftMS: h.Left.Milliseconds(), Waiters: h.Waiters, Foreign: h.Foreign, Shared: h.Shared}
		if held, known := heldFor(h); known {
			report.HeldMS = new(held.Milliseconds())
		}
		if h.Semaphore {
			report.Permit = &h.Permit
		}
		if r.holderReport == nil {
			r.holderReport = report
		}
		if h.Shared || h.Semaphore || len(holders) > 1 {
			r.Holders = append(r.Holders, report)
		}
	}
	return r
}
