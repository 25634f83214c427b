package wire

import (
	"regexp"
	"time"
)

// The requests that are about a master, and not about names.

// Hello asks for the master's [State] after a close look, and fails if it cannot write.
func Hello() *Request { return newRequest(KindHello, 0, flag(false)) }

// Beat is a Hello from a client that has said one before.
func Beat() *Request { return newRequest(KindHello, 0, flag(true)) }

// Survey asks for the highest counter or floor, and the clock in microseconds.
func Survey() *Request { return newRequest(KindSurvey, 0) }

// Admit lets a master vote again, if it still sits out with that since.
func Admit(since string, floor int64, longest time.Duration, format int) *Request {
	return newRequest(KindAdmit, 0, since, floor, longest.Milliseconds(), format)
}

// Upgrade moves a master to format 2. Catch-up counts on it after the wait.
func Upgrade(wait time.Duration) *Request { return newRequest(KindUpgrade, 0, wait.Milliseconds()+1) }

// Claim asks other clients to leave a master's catch-up to this one.
func Claim(since string, client uint64, ttl time.Duration) *Request {
	return newRequest(KindClaim, 0, since, client, ttl.Milliseconds())
}

// Fence changes a voter's mark for another master's sit-out, and answers as
// [Survey] does. A voter that catch-up cannot count on refuses it.
func Fence(since string) *Request { return newRequest(KindFence, 0, since) }

// FirstPage is the cursor with which a scan starts and ends.
const FirstPage = "0"

// PageSize is about how many keys one request of a catch-up is about.
const PageSize = 500

var globSpecial = regexp.MustCompile(`[\\*?\[\]]`)

// Scan asks for one page of the keys that start with prefix and look like locks.
func Scan(cursor, prefix string) *Request {
	r := newRequest(KindScan, 0, cursor, globSpecial.ReplaceAllString(prefix, `\$0`)+"*", PageSize)
	r.Work = PageSize
	return r
}

// Reread asks for those of some keys that look like locks.
func Reread(keys []string) *Request {
	r := newRequest(KindReread, len(keys))
	for _, key := range keys {
		r.args = append(r.args, key)
	}
	r.Work = len(keys)
	return r
}

// A Verdict is all that a key is to hold: nothing, one value, or its readers'.
type Verdict struct {
	Key     string
	Holders []Entry
}

// Put overwrites a master's keys, if it still sits out with that since.
func Put(since string, verdicts []Verdict) *Request {
	args := []any{since}
	for _, v := range verdicts {
		args = append(args, v.Key, len(v.Holders))
		for _, h := range v.Holders {
			args = append(args, h.Value, h.Left.Milliseconds())
		}
	}
	r := newRequest(KindPut, 0, args...)
	r.Work = len(args) / 4
	return r
}

// The steps of a regroup. Each answers what [Survey] does, and then the
// master's size, which is zero if it has none, and the size that an Unseal would leave.

// Probe changes nothing, and fails on a master that cannot write.
func Probe() *Request { return newRequest(KindRegroup, 0, "probe") }

// Seal makes the master serve nobody.
func Seal() *Request { return newRequest(KindRegroup, 0, "seal") }

// Unseal puts the master back as it was before its seal, unless that is final.
func Unseal() *Request { return newRequest(KindRegroup, 0, "unseal") }

// Finalize makes a seal final, if it still stands.
func Finalize(seal *State) *Request { return newRequest(KindRegroup, 0, "final", seal.Since, seal.ID) }

// Open makes the master a voter of a new group, if its seal still stands.
func Open(seal *State, floor int64, size int, longest time.Duration, format int) *Request {
	return newRequest(KindRegroup, 0, "open", seal.Since, seal.ID, floor, size, longest.Milliseconds(), format)
}

// Dismiss takes the master out of its group, if its seal still stands.
func Dismiss(seal *State) *Request { return newRequest(KindRegroup, 0, "dismiss", seal.Since, seal.ID) }
