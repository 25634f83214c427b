package doctor

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/wire"
	"github.com/redfence/redfence/quorum"
)

const (
	year = 365 * 24 * time.Hour
	// Every floor began as a clock's microseconds, and that clock was past 2001.
	leastFloor = 1e15
	// Above this a group is about to run out of tokens.
	mostToken = wire.MaxToken - 1e12
)

// A state is the hash that a master stores, as docs/protocol.md describes it.
type state map[string]string

// number returns a field, or zero if it is not a number.
func (s state) number(field string) int64 {
	n, _ := strconv.ParseInt(s[field], 10, 64)
	return n
}

func (s state) has(field string) bool {
	_, ok := s[field]
	return ok
}

// isCounter follows the script, to which every field that starts with a digit is one.
func isCounter(field string) bool { return field != "" && field[0] >= '0' && field[0] <= '9' }

// highest returns the highest counter or floor.
func (s state) highest() int64 {
	most := s.number("floor")
	for field := range s {
		if isCounter(field) {
			most = max(most, s.number(field))
		}
	}
	return most
}

var markForm = regexp.MustCompile(`^[0-9]+-[0-9A-Za-z]+:[0-9]+$`)

// damage returns the fields that no client would have left as they are. now is the master's clock.
func (s state) damage(now time.Time) (fields []string) {
	clock := now.UnixMicro()
	within := func(field string, least, most int64) bool {
		n := s.number(field)
		return strconv.FormatInt(n, 10) == s[field] && n >= least && n <= most
	}
	for _, field := range slices.Sorted(maps.Keys(s)) {
		var sound bool
		switch field {
		case "format":
			sound = within(field, 1, wire.Format)
		case "size":
			sound = within(field, wire.Retired, quorum.MaxVoters) && s.number(field) != 0
		case "floor":
			sound = within(field, min(leastFloor, clock/2), mostToken)
		case "longest", "usual", "base":
			sound = within(field, 0, 2*year.Milliseconds())
		case "since":
			sound = within(field, 1, clock+time.Minute.Microseconds())
		case "mature", "keep":
			sound = within(field, 0, now.Add(3*year).UnixMicro())
		case "mark":
			sound = markForm.MatchString(s[field])
		case "run_id", "id":
			sound = s[field] != "" && !strings.Contains(s[field], " ")
		default:
			sound = !isCounter(field) || within(field, 1, mostToken)
		}
		if !sound {
			fields = append(fields, field)
		}
	}

	needed := []string{"format"}
	if !s.has("id") {
		needed = append(needed, "run_id")
	}
	if !s.has("since") { // it votes
		needed = append(needed, "size", "floor")
		if s["format"] == "2" {
			needed = append(needed, "mark")
		}
		if s.highest() > s.number("floor") { // and has granted
			needed = append(needed, "longest")
		}
	}
	// A regroup that has only looked at a new master leaves its id.
	if len(s) > 1 || len(s) == 1 && !s.has("id") {
		fields = append(fields, slices.DeleteFunc(needed, s.has)...)
	}
	return fields
}

func (e *exam) checkState(listed int) {
	key := wire.StateKey(e.Prefix)
	damaged := func(problem string) {
		e.add(Unsafe, "state", problem, fmt.Sprintf("DEL %s on this master, which then rejoins like one that lost its data; "+
			"mend one master at a time, and find out what wrote there", key))
	}
	switch size, fields := e.state.number("size"), e.state.damage(e.clock); {
	case e.state.number("format") > wire.Format:
		e.add(Unsafe, "group", "holds state in a newer format", "upgrade redfence")
	case e.stateIsForeign:
		damaged("has a key " + key + " that is not a hash")
	case fields != nil:
		damaged(fmt.Sprintf("has damaged state: in %s, these fields are missing or make no sense: %s", key, strings.Join(fields[:min(len(fields), 8)], ", ")))
	case e.stateExpires:
		e.add(Unsafe, "state", "has a TTL on "+key+", so it will forget its tokens", "PERSIST "+key)
	case size == wire.Regrouping:
		e.add(Unsafe, "group", "is sealed by a regroup, and serves nobody", "wait for redfence regroup, or run it again if it was interrupted")
	case size < 0:
		e.add(Unsafe, "group", "was taken out of its group by a regroup", "use the new list of masters")
	case size > 0 && size != int64(listed):
		e.add(Unsafe, "group", fmt.Sprintf("belongs to a group of %d masters, and the list has %d", size, listed),
			"list all of that group's masters and no others, or change the group with redfence regroup")
	case e.state.highest() > e.clock.Add(time.Minute).UnixMicro():
		e.add(Warning, "clock", "has tokens above its clock's microseconds, so tokens could fall if most masters lost their data at once",
			"correct the clock, or else keep the masters' data on disk until it has passed them")
	}
	if e.standing != nil && e.standing.Longest > e.MaxTTL {
		e.add(Warning, "max-ttl", fmt.Sprintf("knows of a TTL of %v, above this client's max TTL of %v", e.standing.Longest, e.MaxTTL),
			"give every client the same --max-ttl; after lowering it, run redfence regroup --new-max-ttl")
	}
}
