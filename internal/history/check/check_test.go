package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

// Times in these histories are in milliseconds, and the max TTL is 1000.
const ms = time.Millisecond

type (
	acquires = []history.Acquire
	faults   = []history.Fault
)

var run = history.Run{Masters: 5, Clients: 3, MaxTTL: time.Second, DriftFactor: 0.01}

func span(start, end time.Duration) history.Span {
	return history.Span{Start: start * ms, End: end * ms}
}

func lease(client int, call, ret, until time.Duration, token fencing.Token, names ...string) history.Acquire {
	if names == nil {
		names = []string{"a"}
	}
	return history.Acquire{Client: client, Names: names, Call: call * ms, Return: ret * ms, Until: until * ms, Token: token, Outcome: history.OK}
}

func refusal(call, ret time.Duration) history.Acquire {
	return history.Acquire{Names: []string{"a"}, Call: call * ms, Return: ret * ms, Outcome: history.Refused}
}

func permit(index int, a history.Acquire) history.Acquire {
	a.Permits, a.Permit = 2, index
	return a
}

func fault(kind history.FaultKind, start, end time.Duration, masters ...int) history.Fault {
	return history.Fault{Kind: kind, Span: span(start, end), Masters: masters}
}

func drift(client int, rate float64) history.Fault {
	return history.Fault{Kind: history.FarDrift, Span: span(0, 99_000), Clients: []int{client}, Rate: rate}
}

func read(call, ret time.Duration, token fencing.Token, n int64) history.Access {
	return history.Access{Resource: "r", Call: call * ms, Return: ret * ms, Token: token, Value: history.Value{Version: n, Amount: n}, Outcome: history.OK}
}

func write(call, ret time.Duration, token fencing.Token, n int64) history.Access {
	a := read(call, ret, token, n)
	a.Write, a.Delta = true, 1
	return a
}

func ended(outcome history.Outcome, a history.Access) history.Access {
	a.Outcome = outcome
	return a
}

const (
	held     = "held"
	excused  = "excused"
	doubtful = "inconclusive"
	violated = "violated"
)

type example struct {
	want string
	history.History
}

func expect(t *testing.T, checker func(*history.History) check.Result, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			if e.Run.Masters == 0 {
				e.Run = run
			}
			r := checker(&e.History)
			got := r.Verdict.String()
			if got == held && len(r.Excused) > 0 {
				got = excused
			}
			if got != e.want {
				t.Errorf("got %s, want %s: %+v", got, e.want, r)
			}
			for _, f := range r.Violations {
				if len(f.Records) == 0 || len(f.Records) > 3 {
					t.Errorf("%s is shown by %d records", f.What, len(f.Records))
				}
			}
		})
	}
}

func TestTokenOrder(t *testing.T) {
	falling := acquires{lease(0, 5000, 5001, 5002, 7), lease(1, 5003, 5004, 5005, 6)}
	step, flush := fault(history.ClockStep, 100, 200, 0), fault(history.Flush, 300, 301, 0, 1, 2, 3, 4)
	expect(t, check.TokenOrder, map[string]example{
		"rising":                  {held, history.History{Acquires: acquires{lease(0, 0, 1, 2, 6), lease(1, 3, 4, 5, 7)}}},
		"falling":                 {violated, history.History{Acquires: falling}},
		"falling but concurrent":  {held, history.History{Acquires: acquires{lease(0, 0, 1, 2, 7), lease(1, 1, 900, 0, 6)}}},
		"repeated and concurrent": {violated, history.History{Acquires: acquires{lease(0, 0, 1, 2, 7), lease(1, 0, 900, 0, 7)}}},
		"below one before a late return": {violated, history.History{Acquires: acquires{
			lease(0, 1, 2, 3, 9), lease(1, 0, 4, 0, 5), lease(2, 5, 6, 7, 8),
		}}},
		"other names":           {held, history.History{Acquires: acquires{lease(0, 0, 1, 2, 7, "a"), lease(1, 3, 4, 5, 7, "b")}}},
		"one name of a set":     {violated, history.History{Acquires: acquires{lease(0, 0, 1, 2, 7, "a", "b"), lease(1, 3, 4, 5, 6, "b", "c")}}},
		"other permits":         {held, history.History{Acquires: acquires{permit(0, falling[0]), permit(1, falling[1])}}},
		"one permit":            {violated, history.History{Acquires: acquires{permit(1, falling[0]), permit(1, falling[1])}}},
		"clock faults alone":    {violated, history.History{Acquires: falling, Faults: faults{step, drift(0, 0.5), fault(history.Kill, 1, 2, 0)}}},
		"lost state alone":      {violated, history.History{Acquires: falling, Faults: faults{flush, drift(0, 0.995)}}},
		"lost state and a step": {excused, history.History{Acquires: falling, Faults: faults{step, flush}}},
		"lost state and drift":  {excused, history.History{Acquires: falling, Faults: faults{drift(2, 0.5), flush}}},
		"a step that came later": {violated, history.History{Acquires: falling, Faults: faults{
			flush, fault(history.ClockStep, 6000, 7000, 0),
		}}},
	})
}

func TestOneHolder(t *testing.T) {
	overlap := acquires{lease(0, 4000, 4001, 4900, 1), lease(1, 4500, 4501, 4600, 2)}
	with := func(f ...history.Fault) history.History { return history.History{Acquires: overlap, Faults: f} }
	newcomer := func(at time.Duration, f ...history.Fault) history.History {
		h := with(f...)
		h.Acquires = append(slices.Clone(overlap), lease(2, 3000, 3001, 3002, 1, "b"))
		h.Starts = []history.Start{{Client: 2, At: at * ms}}
		return h
	}
	majorityWiped := fault(history.RestartEmpty, 4100, 4200, 0, 1, 2)
	early, late := fault(history.Flush, 100, 101, 0, 1, 2), fault(history.RestartEmpty, 4100, 4200, 0)
	remember := func(f history.Fault, masters ...int) history.Fault {
		f.Remember = masters
		return f
	}
	expect(t, check.OneHolder, map[string]example{
		"one after the other":       {held, history.History{Acquires: acquires{lease(0, 0, 1, 5, 1), lease(1, 0, 5, 9, 2)}}},
		"overlap":                   {violated, with()},
		"returned when long over":   {held, history.History{Acquires: acquires{lease(0, 0, 500, 100, 1), lease(1, 200, 201, 900, 2)}}},
		"one name of a set":         {violated, history.History{Acquires: acquires{lease(0, 0, 1, 9, 1, "a", "b"), lease(1, 2, 3, 4, 2, "b")}}},
		"two permits":               {held, history.History{Acquires: acquires{permit(0, overlap[0]), permit(1, overlap[1])}}},
		"one permit":                {violated, history.History{Acquires: acquires{permit(0, overlap[0]), permit(0, overlap[1])}}},
		"lost state":                {violated, with(majorityWiped)},
		"a step just before":        {excused, with(fault(history.ClockStep, 4100, 4200, 0))},
		"a step long before":        {violated, with(fault(history.ClockStep, 100, 3000, 0))},
		"a step only after":         {violated, with(fault(history.ClockStep, 4550, 5000, 0))},
		"outlasts what a step does": {violated, with(fault(history.ClockStep, 3000, 3550, 0))},
		"a holder drifts too far":   {excused, with(drift(0, 0.5))},
		"a holder drifts a little":  {violated, with(drift(0, 0.991))},
		"the later holder drifts":   {violated, with(drift(1, 0.5))},
		"the drifter answered late": {excused, history.History{
			Acquires: acquires{overlap[0], lease(1, 3000, 4501, 4600, 0)}, Faults: faults{drift(1, 0.5)},
		}},
		"a bystander drifts": {violated, with(drift(2, 0.5))},
		"behind an excused overlap": {violated, history.History{
			Acquires: append(acquires{lease(2, 0, 1, 9000, 1)}, overlap...), Faults: faults{drift(2, 0.5)},
		}},
		"cold start":                    {excused, newcomer(4300, majorityWiped)},
		"every client had seen a grant": {violated, newcomer(2000, majorityWiped)},
		"the new client came later":     {violated, newcomer(4700, majorityWiped)},
		"only a minority was blank":     {violated, newcomer(4300, fault(history.Flush, 4100, 4101, 0, 1))},
		"the majority kept its data":    {violated, newcomer(4300, fault(history.MajorityDown, 4100, 4200, 0, 1, 2))},
		"two may still be blank":        {excused, newcomer(4300, early, remember(late, 3, 4))},
		"those two have rejoined":       {violated, newcomer(4300, early, remember(late, 1, 2, 3, 4))},
		"the others never knew":         {excused, newcomer(4300, history.Fault{Kind: late.Kind, Span: late.Span, Masters: late.Masters, Unaware: []int{1, 2}})},
		"a roll that left word behind": {violated, newcomer(4300, remember(fault(history.RollingRestart, 4100, 4110, 0), 1, 2, 3, 4),
			remember(fault(history.RollingRestart, 4150, 4160, 1), 0, 2, 3, 4), remember(fault(history.RollingRestart, 4200, 4210, 2), 0, 1, 3, 4))},
		"the loss was long before": {violated, newcomer(4300, fault(history.Flush, 100, 101, 0, 1, 2))},
	})
}

func TestSemaphore(t *testing.T) {
	a, b := permit(0, lease(0, 0, 1, 10, 1)), permit(1, lease(1, 0, 2, 10, 1))
	three := acquires{a, b, permit(0, lease(2, 0, 3, 10, 2))}
	expect(t, check.Semaphore, map[string]example{
		"two of two":       {held, history.History{Acquires: acquires{a, b, permit(0, lease(2, 0, 10, 20, 2))}}},
		"three of two":     {violated, history.History{Acquires: three}},
		"after a step":     {excused, history.History{Acquires: three, Faults: faults{fault(history.ClockStep, 2, 3, 0)}}},
		"no such permit":   {violated, history.History{Acquires: acquires{a, permit(2, b)}}},
		"only ever a lock": {doubtful, history.History{Acquires: acquires{a, permit(1, lease(1, 0, 11, 12, 1))}}},
	})
}

func TestRegister(t *testing.T) {
	of := func(a ...history.Access) history.History { return history.History{Accesses: a} }
	unanswered := ended(history.Unknown, write(0, 0, 1, 1))
	expect(t, func(h *history.History) check.Result { return check.Register(h, time.Minute) }, map[string]example{
		"stale write refused":       {held, of(read(0, 1, 1, 0), read(2, 3, 2, 0), ended(history.Refused, write(4, 5, 1, 1)), write(6, 7, 2, 1))},
		"stale write accepted":      {violated, of(read(0, 1, 1, 0), read(2, 3, 2, 0), write(4, 5, 1, 1))},
		"current write refused":     {violated, of(read(0, 1, 2, 0), ended(history.Refused, write(2, 3, 2, 1)))},
		"old value read":            {violated, of(write(0, 1, 1, 1), read(2, 3, 2, 0))},
		"value from nowhere":        {violated, of(read(0, 1, 1, 5))},
		"concurrent, either order":  {held, of(read(0, 9, 2, 1), write(1, 2, 1, 1), write(10, 11, 2, 2))},
		"unknown write took effect": {held, of(unanswered, read(5, 6, 1, 0), read(7, 8, 2, 1))},
		"unknown write did not":     {held, of(unanswered, read(5, 6, 2, 0), read(7, 8, 3, 0))},
		"unknown write past fence":  {violated, of(unanswered, read(5, 6, 2, 0), read(7, 8, 3, 1))},
	})
}

func TestRegisterOutOfTimeIsInconclusive(t *testing.T) {
	h := history.History{Run: run}
	for i := range 40 {
		h.Accesses = append(h.Accesses, write(0, 9, 1, int64(i)))
	}
	h.Accesses = append(h.Accesses, read(10, 11, 1, -1))
	if r := check.Register(&h, 20*ms); r.Verdict != check.Inconclusive {
		t.Fatalf("got %+v", r)
	}
}

func TestRegisterSearchesInBoundedMemory(t *testing.T) {
	var h history.History
	for i := range time.Duration(50_000) { // each overlaps the next, so there is nowhere to cut
		h.Accesses = append(h.Accesses, write(i, i+1, 1, 1))
	}
	if r := check.Register(&h, time.Minute); r.Verdict != check.Inconclusive || !strings.Contains(r.Summary, "over 256 MiB") {
		t.Errorf("got %v: %s", r.Verdict, r.Summary)
	}
}

func TestRegisterFindsOneBadAnswerInALongHistory(t *testing.T) {
	h := history.History{Run: run}
	for i := range time.Duration(20_000) {
		h.Accesses = append(h.Accesses, write(2*i, 2*i+1, fencing.Token(i+1), int64(i)))
	}
	h.Accesses[12_345].Token = 5
	r := check.Register(&h, time.Minute)
	if len(r.Violations) != 1 || !strings.Contains(fmt.Sprint(r.Violations[0].Records), "with token 5:") {
		t.Fatalf("got %+v", r)
	}
}

func TestUpdates(t *testing.T) {
	of := func(a ...history.Access) history.History { return history.History{Accesses: a} }
	unpromised := func(h history.History) history.History {
		h.Faults = faults{fault(history.Flush, 0, 0, 0), fault(history.ClockStep, 0, 0, 0)}
		return h
	}
	first := write(0, 1, 1, 1)
	expect(t, check.Updates, map[string]example{
		"all counted":               {held, of(first, ended(history.Refused, write(2, 3, 1, 2)), write(4, 5, 2, 2), read(6, 7, 3, 2))},
		"one version twice":         {violated, of(first, write(2, 3, 2, 1), read(4, 5, 3, 1))},
		"the total is short":        {violated, of(first, write(2, 3, 2, 2), read(4, 5, 3, 1))},
		"the total is too high":     {violated, of(first, read(4, 5, 3, 2))},
		"an unknown write counted":  {held, of(first, ended(history.Unknown, write(2, 2, 2, 2)), read(4, 5, 3, 2))},
		"an unknown write did not":  {held, of(first, ended(history.Unknown, write(2, 2, 2, 2)), read(4, 5, 3, 1))},
		"never read back":           {doubtful, of(first)},
		"an unpromised token twice": {excused, unpromised(of(first, write(2, 3, 1, 1), read(4, 5, 3, 1)))},
		"a short total, one token":  {excused, unpromised(of(ended(history.Unknown, first), write(2, 3, 1, 1), write(4, 5, 1, 2), read(6, 7, 3, 1)))},
		"a short total, two tokens": {violated, unpromised(of(first, write(2, 3, 2, 2), read(4, 5, 3, 1)))},
		"distinct tokens":           {violated, unpromised(of(first, write(2, 3, 2, 1), read(4, 5, 3, 1)))},
	})
}

func TestProgress(t *testing.T) {
	healed := run
	healed.Healed, healed.End = 1000*ms, 20_000*ms // the limit is at 8000
	short := healed
	short.End = 5000 * ms
	stuck := acquires{lease(0, 0, 1, 2, 1), refusal(900, 5000), refusal(5001, 9000)}
	late := append(slices.Clone(stuck), lease(0, 9001, 9002, 9003, 2))
	step := fault(history.ClockStep, 0, 1, 0)
	step.Step = -time.Second
	unhealed, unfired := fault(history.Kill, 0, 1, 0), fault(history.PauseClient, 0, 0)
	unhealed.Error, unfired.Error = "exited while starting", "nobody held a lock"
	expect(t, check.Progress, map[string]example{
		"soon":                    {held, history.History{Run: healed, Acquires: acquires{lease(0, 900, 2500, 2600, 1)}}},
		"never":                   {violated, history.History{Run: healed, Acquires: stuck}},
		"late":                    {violated, history.History{Run: healed, Acquires: late}},
		"late behind a step":      {held, history.History{Run: healed, Acquires: late, Faults: faults{step}}},
		"only another name":       {violated, history.History{Run: healed, Acquires: append(acquires{lease(1, 1500, 1501, 1502, 1, "b")}, stuck...)}},
		"only a lease long over":  {violated, history.History{Run: healed, Acquires: append(acquires{lease(1, 0, 1001, 300, 1)}, stuck...)}},
		"a call hangs":            {violated, history.History{Run: healed, Acquires: acquires{{Names: []string{"a"}, Call: 500 * ms, Return: 500 * ms, Outcome: history.Unknown}}}},
		"the machine stalled":     {doubtful, history.History{Run: healed, Acquires: stuck, Stalls: []history.Span{span(2000, 4000)}}},
		"a fault was not undone":  {doubtful, history.History{Run: healed, Acquires: stuck, Faults: faults{unhealed}}},
		"no holder left to pause": {violated, history.History{Run: healed, Acquires: stuck, Faults: faults{unfired}}},
		"nobody asked":            {doubtful, history.History{Run: healed, Acquires: acquires{refusal(1500, 1600)}}},
		"the run ended":           {doubtful, history.History{Run: short, Acquires: stuck}},
	})
}

func TestCoverage(t *testing.T) {
	counter := run
	counter.Workloads, counter.Healed = []string{"counter"}, 100*ms
	both := counter
	both.Workloads = []string{"counter", "election"}
	var busy acquires
	for i := range time.Duration(20) {
		a := lease(0, i, i, i, 1)
		a.Workload = "counter"
		busy = append(busy, a)
	}
	kill := fault(history.Kill, 0, 100, 0)
	misfire := kill
	misfire.Error = "no such process"
	wrote := []history.Access{write(0, 1, 1, 1)}
	unanswered := []history.Access{read(0, 1, 1, 0), ended(history.Unknown, wrote[0])}
	readers := func(second time.Duration) acquires {
		return append(acquires{reader(lease(0, 0, 1, 5, 1)), reader(lease(1, 0, second, 9, 1))}, busy...)
	}
	broken := counter
	broken.Error = "interrupted"
	expect(t, check.Coverage, map[string]example{
		"enough":               {held, history.History{Run: counter, Acquires: busy, Accesses: wrote, Faults: faults{kill}}},
		"a fault never fired":  {doubtful, history.History{Run: counter, Acquires: busy, Accesses: wrote, Faults: faults{kill, misfire}}},
		"a workload starved":   {doubtful, history.History{Run: both, Acquires: busy, Accesses: wrote, Faults: faults{kill}}},
		"no traffic in faults": {doubtful, history.History{Run: counter, Acquires: busy, Accesses: wrote, Faults: faults{fault(history.Kill, 50, 100, 0)}}},
		"no write succeeded":   {doubtful, history.History{Run: counter, Acquires: busy, Accesses: unanswered}},
		"the run broke off":    {doubtful, history.History{Run: broken, Acquires: busy, Accesses: wrote}},
		"readers met":          {held, history.History{Run: counter, Acquires: readers(4), Accesses: wrote}},
		"readers never met":    {doubtful, history.History{Run: counter, Acquires: readers(5), Accesses: wrote}},
		"an empty history":     {doubtful, history.History{}},
	})
}
