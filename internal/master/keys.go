package master

import (
	"hash/crc32"
	"regexp"
	"strconv"
)

// Format is the version of what this code stores on a master.
const Format = 1

// Reserved starts the name of every key that is not a lock.
const Reserved = "redfence:"

// Regrouping stands in the state's size while the group is being changed. It
// is no client's size, so the master serves nobody.
const Regrouping = -1

// counters is how many token counters the names share, which bounds the state.
const counters = 4096

// StateKey returns the key of the hash that holds a master's state.
func StateKey(prefix string) string { return prefix + Reserved + "state" }

func wakeChannel(prefix, client string) string { return prefix + Reserved + "wake:" + client }

// Counter returns the number of the token counter that a name uses.
func Counter(name string) int { return int(crc32.ChecksumIEEE([]byte(name)) % counters) }

// A Value is the content of a lock's key.
type Value struct {
	Attempt string
	Vote    int64
	Owner   string
}

var valueHead = regexp.MustCompile(`^([0-9a-f]{32}):([1-9][0-9]{0,17}):`)

// ParseValue reads a lock's value. It reports false for any other string,
// such as another library's lock or an application's data.
func ParseValue(s string) (Value, bool) {
	m := valueHead.FindStringSubmatch(s)
	if m == nil {
		return Value{}, false
	}
	vote, err := strconv.ParseInt(m[2], 10, 64)
	return Value{Attempt: m[1], Vote: vote, Owner: s[len(m[0]):]}, err == nil
}
