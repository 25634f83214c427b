package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/internal/history"
)

// OneHolder checks that no two leases on one lock are valid at once, unless
// both are shared. It finds one breach for each lease that began too early.
func OneHolder(h *history.History) Result {
	r := Result{Name: "one holder"}
	needs := newNeeds(h)
	locks, grants := h.Grants()
	for _, lock := range locks {
		sweep(grants[lock], func(lease history.Acquire, valid []history.Acquire) {
			var worst Finding
			for _, other := range valid {
				if !lease.Excludes(other) {
					continue
				}
				both := history.Span{Start: lease.Return, End: min(lease.Until, other.Until)}
				worst = Finding{
					What:    fmt.Sprintf("%v: two leases were valid at once for %v", lock, (both.End - both.Start).Round(time.Microsecond)),
					At:      lease.Return,
					Excuse:  needs.overlap(both, other, lease),
					Records: []fmt.Stringer{other, lease},
				}
				if worst.Excuse == "" {
					break
				}
			}
			if worst.Records != nil {
				r.add(worst)
			}
		})
	}
	r.Summary = fmt.Sprintf("%d overlaps", len(r.Violations)+len(r.Excused))
	return r
}

const shownHolders = 3 // of a semaphore, the latest

// Semaphore checks that no more leases than a semaphore has permits are valid
// at once, whichever permits they name, and that they name real ones.
// [TokenOrder] and [OneHolder] check each permit as a lock of its own.
func Semaphore(h *history.History) Result {
	r := Result{Name: "semaphore"}
	needs := newNeeds(h)
	most := 0
	granted := slices.DeleteFunc(h.Granted(), func(a history.Acquire) bool { return a.Permits == 0 })
	for _, lease := range granted {
		if lease.Permit < 0 || lease.Permit >= lease.Permits {
			r.add(Finding{
				What:    fmt.Sprintf("%q: permit %d is not one of its %d", lease.Names[0], lease.Permit, lease.Permits),
				At:      lease.Return,
				Records: []fmt.Stringer{lease},
			})
		}
	}
	for name, leases := range groups(granted, func(a history.Acquire) string { return a.Names[0] }) {
		sweep(leases, func(lease history.Acquire, valid []history.Acquire) {
			most = max(most, len(valid)+1)
			if len(valid) < lease.Permits {
				return
			}
			holders := append(slices.Clone(valid), lease)
			all := lease.Valid()
			f := Finding{What: fmt.Sprintf("%q: %d holders of %d permits", name, len(holders), lease.Permits), At: lease.Return}
			for i, holder := range holders {
				if all.End = min(all.End, holder.Until); i >= len(holders)-shownHolders {
					f.Records = append(f.Records, holder)
				}
			}
			f.Excuse = needs.overlap(all, holders...)
			r.add(f)
		})
	}
	r.Summary = fmt.Sprintf("%d grants, at most %d holders at once", len(granted), most)
	if most < 2 {
		r.doubt("no two permits were ever held together")
	}
	return r
}

func hasSemaphore(h *history.History) bool {
	return slices.ContainsFunc(h.Acquires, func(a history.Acquire) bool { return a.Permits > 0 })
}

// sweep visits each lease that was ever valid, with the earlier ones that were
// still valid when it began. The leases are in order of return.
func sweep(leases []history.Acquire, visit func(lease history.Acquire, valid []history.Acquire)) {
	var valid []history.Acquire
	for _, lease := range leases {
		if lease.Until <= lease.Return {
			continue
		}
		valid = slices.DeleteFunc(valid, func(other history.Acquire) bool { return other.Until <= lease.Return })
		visit(lease, valid)
		valid = append(valid, lease)
		if len(valid) > history.MaxClients {
			// More holders than a run has clients add nothing but cost. The
			// one that ends first explains the fewest later overlaps.
			first := 0
			for i := range valid {
				if valid[i].Until < valid[first].Until {
					first = i
				}
			}
			valid = slices.Delete(valid, first, first+1)
		}
	}
}
