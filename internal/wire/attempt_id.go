package wire

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// IDLen is the length of an attempt's id.
const IDLen = 32

// In release 1 all of an id's hex digits were random. Now they are:
//
//	 2  "f2"
//	 3  the length of the key prefix, by which catch-up knows its own group's keys
//	 1  1 for a reader, and otherwise 0
//	10  the client's time, in hundredths of a second
//	16  random
const (
	tagLen = 5
	idTick = 10 * time.Millisecond
)

// Tag returns what the ids of a group's attempts start with.
func Tag(prefix string) string { return fmt.Sprintf("f2%03x", len(prefix)) }

// NewAttemptID returns an id that no other attempt has.
func NewAttemptID(prefix string, shared bool, now time.Time, random uint64) string {
	head := 0xf2<<56 | uint64(len(prefix))<<44 | uint64(now.UnixNano()/int64(idTick))&(1<<40-1)
	if shared {
		head |= 1 << 40
	}
	return hexPair(head, random)
}

// IsReader reports whether an id, or the value that starts with it, is a reader's.
func IsReader(id string) bool { return strings.HasPrefix(id, "f2") && id[tagLen] == '1' }

// Began returns when an attempt began by its client's clock, or a zero time if its id does not say.
func Began(prefix, id string) time.Time {
	ticks, err := strconv.ParseInt(id[tagLen+1:IDLen/2], 16, 64)
	if err != nil || ticks == 0 || !strings.HasPrefix(id, Tag(prefix)) {
		return time.Time{}
	}
	return time.UnixMilli(ticks * idTick.Milliseconds())
}

// Nobody returns the value of nobody's key. It is no attempt's, so it refuses
// every Acquire and every Extend, and only expires.
func Nobody(prefix string) Value {
	return Value{Attempt: Tag(prefix) + strings.Repeat("0", IDLen-tagLen), Vote: 1, Owner: "nobody (kept after a restart)"}
}

// A Value is the content of a lock's key.
type Value struct {
	Attempt string
	Vote    int64
	Owner   string
}

func (v Value) String() string {
	return v.Attempt + ":" + strconv.FormatInt(v.Vote, 10) + ":" + v.Owner
}

// ParseValue reads a lock's value. It reports false for any other string,
// such as another library's lock or an application's data.
func ParseValue(s string) (Value, bool) {
	attempt, rest, _ := strings.Cut(s, ":")
	number, owner, found := strings.Cut(rest, ":")
	vote, err := strconv.ParseInt(number, 10, 64)
	if !found || err != nil || number[0] < '1' || len(attempt) != IDLen || strings.TrimLeft(attempt, "0123456789abcdef") != "" {
		return Value{}, false
	}
	return Value{attempt, vote, owner}, true
}
