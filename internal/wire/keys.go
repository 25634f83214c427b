// Package wire is what a master runs and stores: the Lua, the names of keys,
// requests, and checked replies. It sends nothing, and knows nothing of majorities.
package wire

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"strconv"
	"strings"
)

// Format is the latest version of what is stored on a master.
const Format = 2

// Reserved starts the name of every key that is not a lock.
const Reserved = "redfence:"

// These stand in the state's size. They are no client's size, so the master serves nobody.
const (
	Regrouping = -1
	Retired    = -2
)

// MaxText is the length of the longest name, label or prefix.
const MaxText = 1024

// MaxNames is the size of the largest set, and of the largest semaphore.
const MaxNames = 1000

// Counters is how many token counters the names share, which bounds the state.
const Counters = 4096

// StateKey returns the key of the hash that holds a master's state.
func StateKey(prefix string) string { return prefix + Reserved + "state" }

// Counter returns the number of the token counter that a name uses.
func Counter(name string) int { return int(crc32.ChecksumIEEE([]byte(name)) % Counters) }

// Permits returns what the name of each of a semaphore's permits starts with.
// The semaphore's waiters queue under it.
func Permits(name string) string { return name + ":permit:" }

// Permit returns the name of the lock that is one permit of a semaphore.
func Permit(name string, permit int) string { return Permits(name) + strconv.Itoa(permit) }

// ParsePermit is the reverse of [Permit].
func ParsePermit(name, lock string) (permit int, ok bool) {
	number, ok := strings.CutPrefix(lock, Permits(name))
	permit, err := strconv.Atoi(number)
	return permit, ok && err == nil && permit >= 0 && strconv.Itoa(permit) == number
}

const ticketLen = 32

// Ticket returns a waiter's place in a queue. Tickets sort by arrival, the same
// way on every master. A client gives each arrival to one waiter only, and
// keeps them two apart, since the last bit says whether it is a reader.
func Ticket(arrival int64, client uint64, shared bool) string {
	if arrival &^= 1; shared {
		arrival++
	}
	return hexPair(uint64(arrival), client)
}

// RollCall returns the ticket with which all of a client's dozers on a name are roused.
func RollCall(client uint64) string { return hexPair(0, client) }

func hexPair(first, second uint64) string {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], first)
	binary.BigEndian.PutUint64(raw[8:], second)
	return hex.EncodeToString(raw[:])
}

// WakeChannel returns the channel on which a client's waiters are woken.
func WakeChannel(prefix string, client uint64) string {
	return prefix + Reserved + "wake:" + hexPair(0, client)[ticketLen/2:]
}

// ParseWake reads a message on that channel: key is free, and ticket is first in its queue.
func ParseWake(message string) (ticket, key string, ok bool) {
	if len(message) < ticketLen {
		return "", "", false
	}
	return message[:ticketLen], message[ticketLen:], true
}
