package check

import (
	"fmt"
	"time"

	"github.com/redfence/redfence/internal/history"
)

// Updates checks that no acknowledged write was lost: no two of them built on
// the same version, and the last read shows the sum of them all.
func Updates(h *history.History) Result {
	r := Result{Name: "no lost update"}
	needs := newNeeds(h)
	writes, unread := 0, 0
	for resource, accesses := range groups(h.Accesses, resourceOf) {
		history.SortBy(accesses, func(a history.Access) time.Duration { return a.Return })
		found := len(r.Violations) + len(r.Excused)
		versions := make(map[int64]history.Access)
		for _, a := range accesses {
			if !a.Write || a.Outcome != history.OK {
				continue
			}
			writes++
			if first, ok := versions[a.Value.Version]; ok {
				f := Finding{
					What:    fmt.Sprintf("%q: two writes built on the same version, so one is lost", resource),
					At:      a.Return,
					Records: []fmt.Stringer{first, a},
				}
				if first.Token == a.Token { // all that a guard needs is unique tokens
					f.Excuse = needs.disorder(a.Return)
				}
				r.add(f)
			}
			versions[a.Value.Version] = a
		}

		last := accesses[len(accesses)-1]
		least, most := bounds(accesses, last)
		switch {
		case last.Write || last.Outcome != history.OK:
			unread++
		case len(r.Violations)+len(r.Excused) > found:
			// The sum is wrong for a reason that is already shown.
		case last.Value.Amount < least || last.Value.Amount > most:
			f := Finding{
				What:    fmt.Sprintf("%q: the writes add up to between %d and %d, but it holds %d", resource, least, most, last.Value.Amount),
				At:      last.Return,
				Records: []fmt.Stringer{last},
			}
			if sharesTokenAndVersion(accesses) {
				f.Excuse = needs.disorder(last.Return)
			}
			r.add(f)
		}
	}
	r.Summary = fmt.Sprintf("%d writes, %d lost", writes, len(r.Violations)+len(r.Excused))
	if unread > 0 {
		r.doubt("%d resources were not read at the end", unread)
	}
	return r
}

// sharesTokenAndVersion reports whether two writes that may have taken effect do.
func sharesTokenAndVersion(accesses []history.Access) bool {
	seen := make(map[[2]int64]bool)
	for _, a := range accesses {
		if !a.Write || a.Outcome == history.Refused {
			continue
		}
		both := [2]int64{int64(a.Token), a.Value.Version}
		if seen[both] {
			return true
		}
		seen[both] = true
	}
	return false
}

// bounds returns the range of amounts that read may see. A write with no
// answer, or one that overlaps the read, may count or not.
func bounds(accesses []history.Access, read history.Access) (least, most int64) {
	for _, a := range accesses {
		switch {
		case !a.Write || a.Outcome == history.Refused:
		case a.Outcome == history.OK && a.Return < read.Call:
			least, most = least+a.Delta, most+a.Delta
		default:
			least, most = least+min(a.Delta, 0), most+max(a.Delta, 0)
		}
	}
	return least, most
}
