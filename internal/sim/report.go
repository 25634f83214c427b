package sim

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/wire"
)

// shownRecords is how much of a name's history a report has.
const shownRecords = 25

// report describes the first violation, and what led to it.
func (w *world) report() string {
	v, seed := w.watch.violations[0], w.history.Run.Seed
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d (%v)\nviolation at %s: %s\n", seed, &w.plan, history.Seconds(v.at), v.what)
	for _, r := range v.records {
		fmt.Fprintf(&b, "  %v\n", r)
	}
	fmt.Fprintln(&b, "faults before it:")
	for _, f := range w.history.Faults {
		if f.Start <= v.at && f.End+3*w.maxTTL >= v.at {
			fmt.Fprintf(&b, "  %v\n", f)
		}
	}
	var acquires []history.Acquire
	for i, a := range w.history.Acquires {
		if a.Call <= v.at && slices.Contains(a.Names, v.name) {
			if err := w.watch.errors[i]; err != nil {
				a.Error = err.Error()
			}
			acquires = append(acquires, a)
		}
	}
	if len(acquires) > 0 {
		fmt.Fprintf(&b, "history of %q:\n", v.name)
	}
	for _, a := range acquires[max(0, len(acquires)-shownRecords):] {
		fmt.Fprintf(&b, "  %v\n", a)
	}
	fmt.Fprintf(&b, "repeat it with: make simulate SEEDS=%d (ARGS=-trace shows every call)\n", seed)
	return b.String()
}

func (w *world) traceCall(f *flight, call wire.Call) {
	if w.trace == nil {
		return
	}
	fmt.Fprintf(w.trace, "%s master %d, from client %d at %s: %q ->", history.Seconds(w.now), f.server.index, f.client.index, history.Seconds(f.sent), fmt.Sprint(f.call[len(f.head):]))
	for _, a := range call.Answers {
		fmt.Fprintf(w.trace, " (%s %d", a.Request.Kind, int64(a.Reply.Status)*max(a.Reply.Vote, 1))
		if d := a.Reply.Detail; d != nil {
			fmt.Fprintf(w.trace, " %v", *d)
		}
		fmt.Fprint(w.trace, ")")
	}
	if call.Err != nil {
		fmt.Fprintln(w.trace, call.Err)
	} else {
		fmt.Fprintf(w.trace, " %+v\n", call.State)
	}
}

// digest sums up the run. Any change in its course shows.
func (w *world) digest() uint64 {
	hash := fnv.New64a()
	var raw []byte
	add := func(numbers ...int64) {
		for _, n := range numbers {
			raw = binary.AppendVarint(raw, n)
		}
		hash.Write(raw)
		raw = raw[:0]
	}
	for _, a := range w.history.Acquires {
		add(int64(a.Client), int64(a.Call), int64(a.Return), int64(a.Token), int64(a.Until))
	}
	add(int64(w.calls), int64(w.events.pushed), int64(w.now))
	return hash.Sum64()
}
