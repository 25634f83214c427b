package wire

import (
	"errors"
	"regexp"
	"strings"
)

// ErrRegrouping means that the master serves nobody until its group has been changed.
var ErrRegrouping = errors.New("is being regrouped; if redfence regroup was interrupted, run it again")

// ErrDamaged means that the master's state cannot be used, and that only a person can say why.
var ErrDamaged = errors.New("has a format, size, floor or counter in " + Reserved + "state that makes no sense: " +
	"delete that key, and it rejoins like a master that lost its data")

// A MismatchError means that the master belongs to another group or format.
type MismatchError struct{ text string }

func (e *MismatchError) Error() string { return e.text }

// A DeniedError means a wrong password or a command that is not allowed.
// Waiting does not mend it.
type DeniedError struct{ text string }

func (e *DeniedError) Error() string { return e.text }

// Is reports whether err is or wraps an E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// denials are parts of the messages that Redis 6.2 to 8 and Valkey use. Inside
// a script the error codes are lost, so only the text tells.
var denials = []string{
	"NOAUTH", "WRONGPASS", "NOPERM", "invalid password", "without any password configured",
	"user executing the script", "ACL failure", "unknown command", "command called from",
}

// scriptPlace matches the position in the script that Redis adds to an error.
var scriptPlace = regexp.MustCompile(` script: [0-9a-f]{40}, on .*`)

// ServerError turns the text of an error reply into a short cause with no password.
func ServerError(text string) error {
	// The arguments of an unknown AUTH hold the password.
	text, _, _ = strings.Cut(text, ", with args beginning with")
	text = scriptPlace.ReplaceAllString(text, "")
	if strings.Contains(text, "DAMAGED") {
		return ErrDamaged
	}
	if strings.Contains(text, "NORUNID") {
		return &DeniedError{"has no run_id in INFO, by which a restart is noticed: use Redis or Valkey"}
	}
	if strings.Contains(text, "NOINFO") {
		return &DeniedError{"denies INFO, by which a restart is noticed: allow it (ACL +info), or use WithTrustedPersistence " +
			"(--trust-persistence), which assumes appendfsync always and that no master ever restarts from older data"}
	}
	if strings.HasPrefix(text, "MOVED ") || strings.Contains(text, "CROSSSLOT") {
		return &DeniedError{`is a node of a Redis Cluster: name it as redis+cluster://host:port, and use a key prefix with a hash tag, such as "{locks}"`}
	}
	for _, denial := range denials {
		if strings.Contains(text, denial) {
			return &DeniedError{text}
		}
	}
	return errors.New(text)
}
