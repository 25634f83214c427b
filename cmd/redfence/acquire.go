package main

import (
	"cmp"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/nest"
	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

// A handle holds the names, and has to fit in an argument, which Linux limits to 128 KiB.
const maxHandleNamesSize = 64 << 10

func newAcquire(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acquire [flags] NAME...",
		Short: "Take a lock and leave it taken, for a later command to use or release",
		Long: `Wait for the locks, leave them taken, and print REDFENCE_TOKEN= and
REDFENCE_HANDLE= lines that are safe for eval, and REDFENCE_PERMIT= for a permit.
Nothing renews the lock: it ends after --ttl, unless the handle goes to release,
run --adopt or acquire --adopt. A handle works once.

The exit status is 1 (see -E) if the lock is held, 64 for usage, 69 for no
quorum, and 75 if the lock of the handle to adopt is gone.`,
		Example: `  lock=$(redfence acquire deploy) && eval "$lock"
  lock=$(redfence acquire --adopt "$REDFENCE_HANDLE") && eval "$lock"    # renews, with a new handle
  redfence release "$REDFENCE_HANDLE"`,
	}
	k, f, ttl := &claim{}, cmd.Flags(), time.Duration(-1)
	k.define(f)
	k.defineTerms(f)
	f.Var((*duration)(&ttl), "ttl", "how long the lock stays taken (default the max TTL, or with --adopt the same as before)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		switch k.names = args; {
		case len(args) == 0 && !k.adopts():
			return usage("a lock name, or --adopt and a handle, is needed: redfence %s", cmd.Use)
		case cmd.ArgsLenAtDash() > 0:
			return usage("acquire takes no command; see redfence run")
		case k.size() > maxHandleNamesSize:
			return usage("the names have %d bytes together, and a handle takes at most %d: use fewer or shorter names", k.size(), maxHandleNamesSize)
		}
		if err := cmp.Or(c.masters.checkNames(args), k.settle()); err != nil {
			return err
		}
		return c.withClient(func(client *redlock.Client) error {
			q := k.request(c, client, nest.New(c.Prefix))
			switch {
			case ttl > c.MaxTTL:
				return usage("--ttl of %v is above the max TTL of %v. For longer work use run --adopt, or repeat acquire --adopt; "+raisingMaxTTL, ttl, c.MaxTTL)
			case ttl >= 0:
				q.Options = append(q.Options, redlock.WithTTL(ttl))
			case !k.adopts():
				q.Options = append(q.Options, redlock.WithTTL(c.MaxTTL))
			}
			r := uninterrupted()
			lease, err := r.Acquire(q)
			if err != nil {
				return k.refusal(err)
			}
			report := reportLease(lease)
			return r.HandOver(q, lease, func(handle string, until time.Time) error {
				if *asJSON {
					return printJSON(handleReport{report, lease.Token(), handle, time.Until(until).Milliseconds()})
				}
				lines := fmt.Sprintf("REDFENCE_TOKEN=%v\nREDFENCE_HANDLE=%s\n", lease.Token(), handle)
				if report.Permit != nil {
					lines += fmt.Sprintf("REDFENCE_PERMIT=%d\n", *report.Permit)
				}
				_, err := fmt.Print(lines)
				return err
			})
		})
	})
	return cmd
}

// uninterrupted catches signals and broken pipes until the program exits, so
// that its status always says whether the lock is taken.
func uninterrupted() *runner.Runner {
	signal.Ignore(syscall.SIGPIPE)
	r := &runner.Runner{Say: say}
	r.Listen()
	return r
}

// A leaseReport says in JSON which lock a lease is on.
type leaseReport struct {
	Names       []string `json:"names"`
	NamesBase64 [][]byte `json:"names_base64,omitempty"` // all of them, if one is not UTF-8
	Permit      *int     `json:"permit,omitempty"`
}

type handleReport struct {
	leaseReport
	Token  fencing.Token `json:"token"`
	Handle string        `json:"handle"`
	LeftMS int64         `json:"left_ms"`
}

func reportLease(lease *redlock.Lease) leaseReport {
	r := leaseReport{Names: lease.Names()}
	// Only the name tells, since an adopted permit comes without --permits.
	if len(r.Names) == 1 && strings.HasSuffix(r.Names[0], fmt.Sprint(":permit:", lease.Permit())) {
		r.Permit = new(lease.Permit())
	}
	if slices.ContainsFunc(r.Names, func(name string) bool { return !utf8.ValidString(name) }) {
		for _, name := range r.Names {
			r.NamesBase64 = append(r.NamesBase64, []byte(name))
		}
	}
	return r
}
