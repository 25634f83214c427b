package check

import (
	"fmt"
	"slices"

	"github.com/redfence/redfence/internal/history"
)

// HandOver checks that each handle had one heir at most, with a higher token
// than the giver's, and that nobody whom they exclude held the lock between them.
func HandOver(h *history.History) Result {
	r := Result{Name: "hand-over"}
	needs := newNeeds(h)
	_, grants := h.Grants()
	writers := make(map[history.Lock][]history.Acquire)
	for lock, leases := range grants {
		grants[lock] = slices.DeleteFunc(leases, func(a history.Acquire) bool { return a.Until <= a.Return })
		writers[lock] = slices.DeleteFunc(slices.Clone(grants[lock]), func(a history.Acquire) bool { return a.Shared })
	}
	givers, heirs := make(map[string]history.Acquire), make(map[string]history.Acquire)
	for _, heir := range h.Granted() {
		if heir.Handle != "" {
			givers[heir.Handle] = heir
		}
		if heir.Adopts == "" {
			continue
		}
		breach := func(what, excuse string, records ...fmt.Stringer) {
			r.add(Finding{What: fmt.Sprintf("%q: %s", heir.Names[0], what), At: heir.Return, Excuse: excuse, Records: append(records, heir)})
		}
		giver, known := givers[heir.Adopts]
		first, twice := heirs[heir.Adopts]
		heirs[heir.Adopts] = heir
		switch {
		case twice:
			breach("one handle was adopted twice", needs.revival(first, heir.Return), first)
		case !known: // its giver was killed before it could record the handle
		case heir.Token <= giver.Token:
			breach("an heir's token is not above its giver's", needs.disorder(heir.Return), giver)
		default:
			rivals := grants
			if heir.Shared {
				rivals = writers
			}
			for _, lock := range heir.Locks() {
				others := rivals[lock]
				if i := firstAfter(others, giver.Return+1); i < len(others) && others[i].Return < heir.Call {
					breach("a handle was adopted after another lease had come between", needs.revival(giver, heir.Return), giver, others[i])
				}
			}
		}
	}
	r.Summary = fmt.Sprintf("%d of %d handles adopted", len(heirs), len(givers))
	if len(heirs) == 0 {
		r.doubt("nothing was handed over")
	}
	return r
}

func hasHandOver(h *history.History) bool {
	return slices.ContainsFunc(h.Acquires, func(a history.Acquire) bool { return a.Adopts != "" })
}
