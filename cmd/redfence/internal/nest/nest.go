// Package nest tells a command which of its locks are held by the runs that
// started it. To wait for one of those would be to wait for ever.
//
// Each run describes its lease in a variable. That only raises a suspicion: the
// run may have ended since, or have used other masters. The masters settle it.
package nest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

const (
	variable = "REDFENCE_OUTER"
	// Names are passed on as digests, since a set may be too long for a variable.
	digestSize = 8
)

// A run is one outer run and its lease.
type run struct {
	PID     int           `json:"pid"`
	Token   fencing.Token `json:"token"`
	Permit  int           `json:"permit,omitempty"`
	Shared  bool          `json:"shared,omitempty"`
	Digests []byte        `json:"names"`
}

// A Nest is the runs that started this process and still live, the innermost first.
type Nest struct {
	prefix string
	runs   []run
}

// New reads the nest from the environment, for a client with the given key prefix.
func New(prefix string) *Nest {
	var runs []run
	if json.Unmarshal([]byte(os.Getenv(variable)), &runs) != nil {
		runs = nil // the lock is then taken as usual, which is always safe
	}
	// The keys of a run that was killed stay for a while, but nobody renews them.
	return &Nest{prefix, slices.DeleteFunc(runs, func(r run) bool { return !alive(r.PID) })}
}

// Variable returns NAME=VALUE for a command that this process runs under lease.
func (n *Nest) Variable(lease *redlock.Lease) string {
	own := run{PID: os.Getpid(), Token: lease.Token(), Permit: lease.Permit(), Shared: lease.Shared()}
	for _, name := range lease.Names() {
		own.Digests = append(own.Digests, n.digest(name)...)
	}
	text, _ := json.Marshal(append([]run{own}, n.runs...)) // numbers and bytes cannot fail
	return variable + "=" + string(text)
}

func (n *Nest) digest(name string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", n.prefix, name))
	return sum[:digestSize]
}

// A Want is the lock that a command asks for.
type Want struct {
	Names   []string
	Permits int // zero for a plain lock
	Shared  bool
	Reenter bool
}

// overlap returns the names that w would need of r, and those among them that r has listed.
func (n *Nest) overlap(r run, w Want) (names, held []string) {
	names = slices.Compact(slices.Sorted(slices.Values(w.Names)))
	if w.Permits != 0 {
		if len(names) != 1 || r.Permit >= w.Permits {
			return names, nil
		}
		names[0] = fmt.Sprintf("%s:permit:%d", names[0], r.Permit)
	}
	listed := map[string]bool{}
	for digest := range slices.Chunk(r.Digests, digestSize) {
		listed[string(digest)] = true
	}
	return names, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !listed[string(n.digest(name))] })
}

// MayHold reports whether [Nest.Check] has anything to ask the masters.
func (n *Nest) MayHold(w Want) bool {
	return slices.ContainsFunc(n.runs, func(r run) bool {
		_, held := n.overlap(r, w)
		return len(held) > 0
	})
}

// Check returns a [HeldError] if the outer runs keep w from ever being granted,
// or if w asks to re-enter and one of them holds it.
func (n *Nest) Check(ctx context.Context, client *redlock.Client, w Want) error {
	permitsLeft := w.Permits
	for _, r := range n.runs {
		names, held := n.overlap(r, w)
		if len(held) == 0 {
			continue
		}
		switch holds, err := r.holds(ctx, client, held[0]); {
		case err != nil:
			return err
		case !holds:
			continue
		}
		if permitsLeft--; permitsLeft > 0 && !w.Reenter {
			continue
		}
		e := &HeldError{Token: r.Token, Permit: r.Permit, Names: held, pid: r.PID}
		switch {
		case r.Shared && !w.Shared:
			e.obstacle = "that run only reads, so take the lock there without --shared"
		case len(held) < len(names):
			e.obstacle = "one token cannot cover the other names too, so lock them all in that run"
		}
		return e
	}
	return nil
}

// holds asks the masters whether the name is held under r's token.
func (r run) holds(ctx context.Context, client *redlock.Client, name string) (bool, error) {
	holders, err := client.Holders(ctx, name)
	if err != nil && !errors.Is(err, redlock.ErrNotHeld) {
		return false, err
	}
	return slices.ContainsFunc(holders, func(h redlock.Holder) bool { return h.Token == r.Token }), nil
}

// A HeldError names the outer run that holds a lock.
type HeldError struct {
	Token  fencing.Token
	Permit int
	Names  []string // those of the wanted names that it holds, sorted

	pid      int
	obstacle string // to running under its token
}

// Enterable reports whether the outer run's lease covers all that was wanted.
func (e *HeldError) Enterable() bool { return e.obstacle == "" }

func (e *HeldError) Error() string {
	text := fmt.Sprintf("lock %q is held by an outer run (pid %d, token %v), which waits for this command", e.Names[0], e.pid, e.Token)
	if e.Enterable() {
		return text
	}
	return text + "; " + e.obstacle
}
