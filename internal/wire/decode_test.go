package wire

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// requests returns one request of each kind.
func requests() []*Request {
	keys := NewKeys("", "a", "b")
	attempt := func(name string) *Attempt { return NewAttempt(NewKeys("", name), "id", "owner") }
	voted := attempt("c")
	voted.At[0] = GotVote
	all := []*Request{attempt("a").Acquire(time.Second, "", false), attempt("b").Acquire(time.Second, "", false), voted.Release(time.Second, "")}
	for _, kind := range slices.Sorted(maps.Keys(allowed)) {
		all = append(all, keys.request(kind, false))
	}
	return all
}

// parse makes a reply of text. Items end at commas, brackets make lists,
// and "nil" and "err" stand for what else go-redis can return.
func parse(text string) any {
	stack := [][]any{nil}
	for item := range strings.SplitSeq(text, ",") {
		top := len(stack) - 1
		var value any = item
		switch n, err := strconv.ParseInt(item, 10, 64); {
		case item == "[":
			stack = append(stack, []any{})
			continue
		case item == "]" && top > 0:
			value, stack, top = stack[top], stack[:top], top-1
		case item == "nil":
			value = nil
		case item == "err":
			value = errors.New(item)
		case err == nil:
			value = n
		}
		stack[top] = append(stack[top], value)
	}
	if len(stack[0]) == 1 {
		return stack[0][0]
	}
	return stack[0]
}

// FuzzDecode checks all that the core takes for granted in a reply.
func FuzzDecode(f *testing.F) {
	all := requests()
	const voter, out = "id 2 1000 0 1-a:0", "id 1 0 1 - 5-a 7"
	for i := range all {
		for _, reply := range []string{
			"-1", "-5", "-7", "0", "nil", "[,]", "3,1", "1800000000000000 " + voter, "9007199254740992 " + voter, "-1 " + out,
			voter + ",-1", voter + ",-5", voter + ",-7", voter + ",0", voter + ",OOM full", voter + ",err", out + ",-4", voter + ",[,17,]",
			voter + ",[,-5,0,value,100,]", voter + ",[,-6,2,ticket,100,]", voter + ",[,-7,1,2,]", voter + ",[,-7,1,2,-1,]",
			voter + ",[,-8,0 run,key,value,9223372036854775807,]", voter + ",[,-8,3,key,value,100,17,]", "id 2 1000 0 - 5 99999999999999999999,-1",
		} {
			f.Add(uint32(1)<<i, reply)
		}
	}
	f.Add(uint32(7), voter+",[,-1,],[,17,[,-5,0,value,100,],]")

	f.Fuzz(func(t *testing.T, picks uint32, text string) {
		var b Batch
		for i, r := range all {
			if picks&(1<<i) != 0 {
				b.Requests = append(b.Requests, r)
			}
		}
		b.Arrange(0)
		state, answers, err := b.Decode(parse(text))
		if err != nil {
			return
		}
		if state == nil { // only a lone Release that worked comes without it
			if len(b.Requests) != 1 || len(answers) != 1 || answers[0].Request.Kind != KindRelease || answers[0].Reply.Status != OK {
				t.Fatalf("no state, with %+v to %d requests", answers, len(b.Requests))
			}
			return
		}
		if state.ID == "" || state.Longest < 0 || state.Age < 0 || state.Format > Format || len(answers) != len(b.Requests) {
			t.Fatalf("%+v, with %d answers to %d requests", state, len(answers), len(b.Requests))
		}
		for _, r := range b.Requests {
			i := slices.IndexFunc(answers, func(a Answer) bool { return a.Request == r })
			if i < 0 || !isSound(r, answers[i].Reply) {
				t.Fatalf("%s among %+v", r.Kind, answers)
			}
		}
	})
}

func isSound(to *Request, r Reply) bool {
	d := r.Detail
	switch {
	case r.Status == Failed:
		return r.Err != nil
	case !slices.Contains(allowed[to.Kind], r.Status) || r.State == nil:
		return false
	case r.Status == Voted:
		return r.Vote > 0 && r.Vote <= MaxToken
	case r.Status > Held:
		return true
	}
	counts := map[Kind]int{KindSurvey: 2, KindFence: 2, KindRegroup: 4, KindInspect: 1}
	return d != nil && d.Name >= 0 && d.Name < to.Work && d.Left <= longestTime && len(d.Numbers) >= counts[to.Kind] &&
		!slices.ContainsFunc(d.Numbers, func(n int64) bool { return n < Retired || n > MaxToken }) &&
		!slices.ContainsFunc(d.Entries, func(e Entry) bool { return e.Left > longestTime || e.Recorded < 0 || e.Recorded > MaxToken })
}
