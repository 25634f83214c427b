package wire

import (
	"fmt"
	"time"
)

// A Role says what a client's calls may change about a master's standing.
type Role byte

// The roles.
const (
	Looks Role = 'l' // nothing
	Helps Role = 'h' // it may begin the sit-out of a master that has forgotten
	Acts  Role = 'a'
)

// A Stance is what a client tells masters of itself with every call.
type Stance struct{ plain, close any }

// NewStance takes what the client knows of the group: its format, and its
// longest TTL if it has granted. Each may be zero. The nonce names sit-outs.
func NewStance(role Role, format int, longest, maxTTL time.Duration, nonce uint64) Stance {
	text := fmt.Sprintf("%c%d %d %d %x", role, format, longest.Milliseconds(), maxTTL.Milliseconds(), nonce)
	return Stance{"." + text, "?" + text}
}
