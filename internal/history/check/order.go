package check

import (
	"fmt"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// TokenOrder checks that the tokens of each lock are unique, and that an
// acquire which began after another had returned got a higher one. Shared
// leases are not compared with one another.
func TokenOrder(h *history.History) Result {
	r := Result{Name: "token order"}
	needs := newNeeds(h)
	locks, grants := h.Grants()
	for _, lock := range locks {
		leases := grants[lock]
		all, writers := newRivals(leases), newRivals(leases)
		for i, lease := range leases {
			breach := func(what string, earlier int) {
				r.add(Finding{
					What:    fmt.Sprintf("%v: %s", lock, what),
					At:      lease.Return,
					Excuse:  needs.disorder(lease.Return),
					Records: []fmt.Stringer{leases[earlier], lease},
				})
			}
			others := all
			if lease.Shared {
				others = writers
			}
			if twin, ok := others.seen[lease.Token]; ok {
				breach("one token was granted twice", twin)
			} else if top := others.highest[firstAfter(leases, lease.Call)]; top >= 0 && leases[top].Token > lease.Token {
				breach("a later acquire got a lower token", top)
			}
			all.add(i, true)
			writers.add(i, !lease.Shared)
		}
	}
	r.Summary = fmt.Sprintf("%d grants on %d locks, %d with a repeated or lower token",
		len(h.Granted()), len(locks), len(r.Violations)+len(r.Excused))
	return r
}

// rivals are those leases of a lock against which a token is compared, by index.
type rivals struct {
	leases  []history.Acquire
	seen    map[fencing.Token]int
	highest []int // highest[i] has the highest token among the rivals in leases[:i], or is -1
}

func newRivals(leases []history.Acquire) rivals {
	r := rivals{leases, make(map[fencing.Token]int, len(leases)), make([]int, len(leases)+1)}
	r.highest[0] = -1
	return r
}

// add takes the next lease.
func (r rivals) add(i int, rival bool) {
	top := r.highest[i]
	if token := r.leases[i].Token; rival {
		if r.seen[token] = i; top < 0 || token >= r.leases[top].Token {
			top = i
		}
	}
	r.highest[i+1] = top
}
