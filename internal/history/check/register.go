package check

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
)

// Register checks that each resource is a linearizable register which refuses
// exactly the tokens below the highest it has accepted. A shared read does not
// count against another. No fault excuses a breach.
func Register(h *history.History, timeout time.Duration) Result {
	refused := 0
	for _, a := range h.Accesses {
		if a.Outcome == history.Refused {
			refused++
		}
	}
	r := Result{Name: "fenced register", Summary: fmt.Sprintf("%d accesses, %d refused as stale", len(h.Accesses), refused)}
	deadline := time.Now().Add(timeout)
	for resource, accesses := range groups(h.Accesses, resourceOf) {
		for _, part := range split(operations(accesses)) {
			verdict, info, fits := part.search(searchMemory, max(time.Until(deadline), 1)) // Porcupine takes 0 for no limit
			if !fits {
				r.doubt("%q: %d accesses overlap so much that a search needs over %d MiB", resource, len(part.ops), searchMemory>>20)
				break
			}
			if verdict == porcupine.Illegal {
				r.add(part.witness(resource, info))
			}
			if verdict == porcupine.Unknown || time.Now().After(deadline) {
				r.doubt("the search for a linearization took more than %v", timeout)
				return r
			}
		}
	}
	return r
}

func resourceOf(a history.Access) string { return a.Resource }

// A register is the sequential specification.
type register struct {
	value     history.Value
	highest   fencing.Token
	exclusive fencing.Token // the highest that was not a shared read's
}

func (s register) step(a history.Access) (legal bool, next register) {
	if a.Token < s.exclusive || !a.Shared && a.Token < s.highest {
		return a.Outcome != history.OK, s
	}
	if s.highest = max(s.highest, a.Token); !a.Shared {
		s.exclusive = a.Token
	}
	if a.Write {
		s.value = a.Value
	}
	return a.Outcome == history.Unknown || a.Outcome == history.OK && a.Value == s.value, s
}

// operations returns the accesses of one resource in order of call. One with
// an unknown outcome stays open until a higher token is accepted: from then on
// it changes nothing, which is the same as never arriving.
func operations(accesses []history.Access) []porcupine.Operation {
	accepted := slices.DeleteFunc(slices.Clone(accesses), func(a history.Access) bool { return a.Outcome != history.OK })
	slices.SortFunc(accepted, func(a, b history.Access) int { return cmp.Compare(a.Token, b.Token) })
	fenced := make([]time.Duration, len(accepted)+1) // the earliest return among accepted[i:]
	fenced[len(accepted)] = never
	for i, a := range slices.Backward(accepted) {
		fenced[i] = min(fenced[i+1], a.Return)
	}

	history.SortBy(accesses, func(a history.Access) time.Duration { return a.Call })
	ops := make([]porcupine.Operation, len(accesses))
	for i, a := range accesses {
		end := a.Return
		if a.Outcome == history.Unknown {
			higher := sort.Search(len(accepted), func(j int) bool { return accepted[j].Token > a.Token })
			end = max(a.Call, fenced[higher])
		}
		ops[i] = porcupine.Operation{Input: a, Call: int64(a.Call), Return: int64(end)}
	}
	return ops
}

// A part is a stretch of one register's history that can be checked alone.
type part struct {
	before history.Access // the access that left the state it starts from; zero at first
	ops    []porcupine.Operation
}

// split cuts after each accepted access that is not shared and overlaps no other,
// since that tells the whole state. It keeps the search linear, and its witnesses short.
func split(ops []porcupine.Operation) []part {
	var parts []part
	var current part
	busyUntil := int64(-1)
	for i, op := range ops {
		current.ops = append(current.ops, op)
		a, last := op.Input.(history.Access), i == len(ops)-1
		if last || a.Outcome == history.OK && !a.Shared && busyUntil < op.Call && op.Return < ops[i+1].Call {
			parts = append(parts, current)
			current = part{before: a}
		}
		busyUntil = max(busyUntil, op.Return)
	}
	return parts
}

const searchMemory = 256 << 20

// search gives up where Porcupine would outgrow memory. For each step that
// it takes it keeps a bit for every access, and for each of the accesses that
// are open together it may keep two whole orders.
func (p part) search(memory int64, timeout time.Duration) (_ porcupine.CheckResult, _ porcupine.LinearizationInfo, fits bool) {
	n := int64(len(p.ops))
	var steps atomic.Int64
	if steps.Store((memory - 16*n*p.width()) / (n/8 + 200)); steps.Load() < n {
		return porcupine.Unknown, porcupine.LinearizationInfo{}, false
	}
	verdict, info := porcupine.CheckOperationsVerbose(porcupine.Model{
		Init: func() any { return register{p.before.Value, p.before.Token, p.before.Token} },
		Step: func(state, input, _ any) (bool, any) {
			legal, next := state.(register).step(input.(history.Access))
			return legal && steps.Add(-1) >= 0, next
		},
	}, p.ops, timeout)
	return verdict, info, steps.Load() >= 0
}

// width returns the most accesses that are open at once.
func (p part) width() int64 {
	returns := make([]int64, len(p.ops))
	for i, op := range p.ops {
		returns[i] = op.Return
	}
	slices.Sort(returns)
	most := 0
	for i, op := range p.ops {
		closed, _ := slices.BinarySearch(returns, op.Call)
		most = max(most, i+1-closed)
	}
	return int64(most)
}

// witness returns the first access that the longest linearization could not
// take, after the accepted ones that came just before it.
func (p part) witness(resource string, info porcupine.LinearizationInfo) Finding {
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) || len(order) == len(longest) && slices.Compare(order, longest) < 0 {
			longest = order
		}
	}
	var records []fmt.Stringer
	if p.before.Outcome == history.OK {
		records = append(records, p.before)
	}
	placed := make(map[int]bool, len(longest))
	for _, i := range longest {
		placed[i] = true
		if a := p.ops[i].Input.(history.Access); a.Outcome == history.OK {
			records = append(records, a)
		}
	}
	stuck := -1
	for i, op := range p.ops {
		if !placed[i] && (stuck < 0 || op.Return < p.ops[stuck].Return) {
			stuck = i
		}
	}
	a := p.ops[stuck].Input.(history.Access)
	return Finding{
		What:    fmt.Sprintf("%q: no fenced register could give the last answer", resource),
		At:      a.Return,
		Records: append(records[max(0, len(records)-2):], a),
	}
}
