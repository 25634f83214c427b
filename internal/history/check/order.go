package check

import (
	"fmt"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// TokenOrder checks that the tokens of each lock are unique, and that an
// acquire which began after another had returned got a higher one.
func TokenOrder(h *history.History) Result {
	r := Result{Name: "token order"}
	needs := newNeeds(h)
	locks, grants := h.Grants()
	for _, lock := range locks {
		leases := grants[lock]
		seen := make(map[fencing.Token]int, len(leases))
		highest := make([]int, len(leases)) // highest[i] has the highest token of leases[:i+1]
		for i, lease := range leases {
			breach := func(what string, earlier int) {
				r.add(Finding{
					What:    fmt.Sprintf("%v: %s", lock, what),
					At:      lease.Return,
					Excuse:  needs.disorder(lease.Return),
					Records: []fmt.Stringer{leases[earlier], lease},
				})
			}
			returned := firstAfter(leases, lease.Call)
			if twin, ok := seen[lease.Token]; ok {
				breach("one token was granted twice", twin)
			} else if returned > 0 && leases[highest[returned-1]].Token > lease.Token {
				breach("a later acquire got a lower token", highest[returned-1])
			}
			seen[lease.Token], highest[i] = i, i
			if i > 0 && leases[highest[i-1]].Token > lease.Token {
				highest[i] = highest[i-1]
			}
		}
	}
	r.Summary = fmt.Sprintf("%d grants on %d locks, %d with a repeated or lower token",
		len(h.Granted()), len(locks), len(r.Violations)+len(r.Excused))
	return r
}
