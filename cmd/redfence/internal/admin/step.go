package admin

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"
)

var regroupScript = loadScript("regroup")

// retired stands in the size of a master that regroup has taken out.
const retired = -2

// A state is what a master answers to each step of a regroup.
type state struct {
	id      string
	size    int // zero if unset
	since   int64
	longest time.Duration
	highest int64 // of the counters and the floor
	clock   int64
}

// step runs one step of lua/regroup.lua.
func (m *Master) step(ctx context.Context, name string, args ...any) (state, error) {
	offeredID := ""
	if m.settings.TrustPersistence {
		offeredID = rand.Text()
	}
	reply, err := m.Run(ctx, regroupScript, append([]any{name, offeredID}, args...)...)
	if err != nil {
		return state{}, err
	}
	var n [5]int64
	if len(reply) != 1+len(n) {
		return state{}, errMalformed
	}
	for i := range n {
		if n[i], err = strconv.ParseInt(reply[1+i], 10, 64); err != nil {
			return state{}, errMalformed
		}
	}
	return state{id: reply[0], size: int(n[0]), since: n[1], longest: time.Duration(n[2]) * time.Millisecond, highest: n[3], clock: n[4]}, nil
}
