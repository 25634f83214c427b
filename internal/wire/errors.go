package wire

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
)

// ErrRegrouping means that the master serves nobody until its group has been changed.
var ErrRegrouping = errors.New("is being regrouped; if redfence regroup was interrupted, run it again, or with --abort")

// ErrDamaged means that the master's state cannot be used, and that only a person can say why.
var ErrDamaged = errors.New("has a format, size, floor or counter in " + Reserved + "state that makes no sense: " +
	"delete that key, and it rejoins like a master that lost its data")

// ErrRepeated stands for an answer that says nothing, since its request was sent twice.
var ErrRepeated = errors.New("was asked twice, since a connection failed")

// Repeated reports whether the reply is [ErrRepeated].
func (r Reply) Repeated() bool { return errors.Is(r.Err, ErrRepeated) }

// Errors that pass by themselves match these, where the client can do more than wait.
var (
	ErrWrongServer = errors.New("the address may lead to another server by now")
	ErrCrowded     = errors.New("the server has no room for another connection")
)

// ErrDropsCommands is the cause for a server that hangs up where Redis would answer.
var ErrDropsCommands error = &DeniedError{text: "answers PING and hangs up on other commands, as twemproxy (nutcracker) does: " +
	"list the Redis servers themselves, not a proxy that shards keys"}

// A MismatchError means that the master belongs to another group or format.
type MismatchError struct{ text string }

func (e *MismatchError) Error() string { return e.text }

// A DeniedError means that the master will not serve this client as the two are configured.
type DeniedError struct {
	text              string
	password, rotated bool
}

func (e *DeniedError) Error() string { return e.text }

// AfterEntry returns what err means from a master that has served the client
// before. A password that has worked is being rotated, and may work again.
func AfterEntry(err error) error {
	if e, ok := errors.AsType[*DeniedError](err); ok && e.password {
		return &DeniedError{text: e.text, password: true, rotated: true}
	}
	return err
}

// IsFinal reports whether err is a denial that waiting does not mend.
func IsFinal(err error) bool {
	e, ok := errors.AsType[*DeniedError](err)
	return ok && !e.rotated
}

// Is reports whether err is or wraps an E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// A passingError is a server's error that may be gone at the next try.
type passingError struct {
	text string
	kind error // may be nil
}

func (e *passingError) Error() string { return e.text }
func (e *passingError) Unwrap() error { return e.kind }

// An outlook says what becomes of an error.
type outlook int

const (
	passes outlook = iota
	passesElsewhere
	passesWithRoom
	wrongPassword
	stays
)

// serverErrors is the one table of what Redis 6.2 to 8, Valkey and their kin
// answer to our commands. Inside a script some error codes are lost, so only
// the text tells. An error that is not listed passes.
var serverErrors = []struct {
	signs   []string
	outlook outlook
	// advice follows the server's text. Where that would only confuse, says replaces it.
	advice, says string
}{
	{signs: []string{"LOADING ", "BUSY ", "TRYAGAIN ", "CLUSTERDOWN ", "ASK ", "NOSCRIPT ", "non local key"}, outlook: passes},
	{signs: []string{"OOM "}, outlook: passes, advice: "raise maxmemory, or move other data off this server"},
	{signs: []string{"MISCONF "}, outlook: passes,
		says: "MISCONF it refuses writes because it cannot save: mend its disk, or turn persistence off"},
	{signs: []string{"NOREPLICAS "}, outlook: passes, advice: "bring its replicas back, or lower min-replicas-to-write"},
	{signs: []string{"READONLY ", "MASTERDOWN ", "REDIRECT "}, outlook: passesElsewhere, advice: "the address has to lead to a primary"},
	{signs: []string{"max number of clients"}, outlook: passesWithRoom, advice: "raise maxclients"},

	{signs: []string{"NOAUTH ", "WRONGPASS ", "invalid password", "without any password configured", "Protocol error: unauthenticated"},
		outlook: wrongPassword, advice: "check the user and password in the master's URL"},

	{signs: []string{"NOPERM ", "user executing the script", "ACL failure"}, outlook: stays,
		advice: "redfence doctor prints the ACL SETUSER that is needed"},
	{signs: []string{"unknown command", "command called from", "not allowed from script"}, outlook: stays,
		advice: "the lock needs Redis 6.2 or newer, with none of its commands renamed or turned off"},
	{signs: []string{"DENIED "}, outlook: stays,
		says: "DENIED it runs in protected mode: give it a password, or set protected-mode no"},
	{signs: []string{"DB index is out of range", "SELECT is not allowed"}, outlook: stays, advice: "take the database number out of the master's URL"},
	{signs: []string{"WRONGTYPE "}, outlook: stays,
		advice: "another program has a key whose name starts with the prefix and " + Reserved + "; delete it, or use another prefix"},
	{signs: []string{"undeclared key"}, outlook: stays, advice: "the lock needs a server whose scripts may use any key, such as Redis or Valkey"},
	{signs: []string{"MOVED ", "CROSSSLOT"}, outlook: stays,
		says: `is a node of a Redis Cluster: name it as redis+cluster://host:port, and use a key prefix with a hash tag, such as "{locks}"`},

	// The script's own.
	{signs: []string{"NOINFO"}, outlook: stays, says: "denies INFO in scripts, by which a restart is noticed: allow it (ACL +info), or " + trustAdvice},
	{signs: []string{"NORUNID"}, outlook: stays, says: "has no run_id in INFO, by which a restart is noticed: use Redis or Valkey, or " + trustAdvice},
}

const trustAdvice = "use WithTrustedPersistence (--trust-persistence), which assumes appendfsync always and that no master ever restarts from older data"

// maxErrorText bounds what a server can put into a message.
const maxErrorText = 400

// scriptPlace matches the position in the script that Redis adds to an error.
var scriptPlace = regexp.MustCompile(` script: [0-9a-f]{40}, on .*`)

// ServerError turns the text of an error reply into one short line with no password.
func ServerError(text string) error {
	// The arguments of an unknown AUTH hold the password.
	text, _, _ = strings.Cut(text, ", with args beginning with")
	text = scriptPlace.ReplaceAllString(Printable(text), "")
	if strings.HasPrefix(strings.TrimPrefix(text, "ERR "), "DAMAGED") {
		return ErrDamaged
	}

	// The first sign counts: what follows it can be a lock's name.
	row, first := -1, len(text)
	for i, e := range serverErrors {
		for _, sign := range e.signs {
			if at := strings.Index(text, sign); at >= 0 && at < first {
				row, first = i, at
			}
		}
	}
	if row < 0 {
		return &passingError{text: text}
	}
	e := serverErrors[row]
	if e.says != "" {
		text = e.says
	} else if e.advice != "" {
		text = strings.TrimRight(text, ". ") + ": " + e.advice
	}
	switch e.outlook {
	case passesElsewhere:
		return &passingError{text, ErrWrongServer}
	case passesWithRoom:
		return &passingError{text, ErrCrowded}
	case wrongPassword, stays:
		return &DeniedError{text: text, password: e.outlook == wrongPassword}
	}
	return &passingError{text: text}
}

// Printable returns the start of a server's text, with nothing that a terminal would act on.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text[:min(len(text), maxErrorText)])
}
