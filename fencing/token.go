// Package fencing lets storage refuse a lock holder that overslept.
//
// Every guard follows one rule. In the same atomic step as the access, it
// refuses a token below the highest it has seen for that resource, and
// otherwise records the token. An equal token passes, because a holder writes
// many times. The package knows nothing of locks: any rising number will do.
//
// The holders of a shared lock read through a guard's calls that end in Shared.
// Only a later exclusive access makes such a read stale: see [Fence.Admit].
package fencing

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Token orders the holders of one lock: a later holder has a higher token.
// Tokens are positive and start near 1.8e15, so store them in 64 bits.
type Token int64

// String returns the token in decimal.
func (t Token) String() string { return strconv.FormatInt(int64(t), 10) }

// ParseToken reads a token in decimal, with or without space around it.
// Anything else is an [ErrInvalidToken].
func ParseToken(text string) (Token, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%w: %.40q is not a whole number from 1 to 2^63-1", ErrInvalidToken, text)
	}
	return Token(n), nil
}

var (
	// ErrStale means that a later holder has already used the resource.
	// The refused access changed nothing.
	ErrStale = errors.New("stale fencing token")

	// ErrInvalidToken means that a token is not a positive whole number.
	ErrInvalidToken = errors.New("invalid fencing token")

	// ErrCorrupt means that a stored fence is damaged, or in a format that this
	// version does not know. The guard refuses every token and leaves the fence
	// as it is, since starting again from zero would let stale holders in.
	ErrCorrupt = errors.New("unreadable fence")
)

// StaleError names the two tokens behind an [ErrStale].
type StaleError struct {
	Resource string
	Token    Token // the refused token
	Highest  Token // the highest token seen for Resource; for a shared read, the highest exclusive one
}

func (e *StaleError) Error() string {
	return fmt.Sprintf("%v: %d is below %d, already seen for %q", ErrStale, e.Token, e.Highest, e.Resource)
}

// Unwrap returns [ErrStale].
func (e *StaleError) Unwrap() error { return ErrStale }

// Check applies the fencing rule to token, given the highest token recorded
// for resource, or zero if there is none. A guard calls it and records token
// in one atomic step. One that has shared reads calls [Fence.Admit] instead.
func Check(resource string, token, highest Token) error {
	if token <= 0 {
		return fmt.Errorf("%w: %d is not positive", ErrInvalidToken, token)
	}
	if token < highest {
		return &StaleError{Resource: resource, Token: token, Highest: highest}
	}
	return nil
}
