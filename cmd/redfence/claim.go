package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/redfence/redfence/cmd/redfence/internal/nest"
	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/redlock"
)

// A claim is the lock that a command line asks for, and how it waits.
type claim struct {
	names   []string
	owner   string
	permits int
	shared  bool
	reenter bool
	handle  string // in place of the names

	nonblock         bool
	wait, quorumWait time.Duration
	conflict         uint8

	flags *pflag.FlagSet
}

func (k *claim) define(f *pflag.FlagSet) {
	k.flags, k.wait, k.conflict = f, runner.Forever, exitNo
	f.StringVar(&k.owner, "owner", "", "the `label` that others see (default host:pid)")
}

// defineTerms adds the flags for the kind of lock and the wait, under flock's names too.
func (k *claim) defineTerms(f *pflag.FlagSet) {
	f.BoolVarP(&k.nonblock, "nonblock", "n", false, "do not wait for the lock (also --nb)")
	f.VarP((*duration)(&k.wait), "wait", "w", "wait at most this long; a bare number is seconds (also --timeout)")
	f.Var((*duration)(&k.quorumWait), "wait-quorum", "do not wait for a holder, but wait this long for a majority of the masters to vote")
	f.Uint8VarP(&k.conflict, "conflict-exit-code", "E", exitNo, "the exit `status` if -n or -w finds the lock held")
	f.IntVar(&k.permits, "permits", 0, "let up to this `number` of holders have the name at once")
	f.StringVar(&k.handle, "adopt", "", "take over the lock of this `handle` from redfence acquire, in place of a name")
	f.BoolVarP(&k.shared, "shared", "s", false, "hold the lock together with other readers, and keep writers out; needs format 2")
	f.BoolP("exclusive", "x", false, "hold the lock alone, which is the default (also -e)")
	f.BoolP("e", "e", false, "")
	f.Lookup("e").Hidden = true
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		switch name {
		case "nb", "nonblocking":
			return "nonblock"
		case "timeout":
			return "wait"
		}
		return pflag.NormalizedName(name)
	})
}

func (k *claim) adopts() bool { return k.flags.Changed("adopt") }

// size returns the bytes of the names, one a line.
func (k *claim) size() int {
	return len(strings.Join(slices.Compact(slices.Sorted(slices.Values(k.names))), "\n"))
}

// settle checks the flags of defineTerms against one another.
func (k *claim) settle() error {
	exclusive := k.flags.Changed("exclusive") || k.flags.Changed("e")
	switch waitsForQuorum := k.flags.Changed("wait-quorum"); {
	case k.shared && exclusive:
		return usage("-s and -x exclude each other")
	case k.adopts() && (len(k.names) > 0 || k.shared || exclusive || k.flags.Changed("permits") || k.reenter):
		return usage("the handle says which lock it is, so --adopt takes no name, -s, -x, --permits or --reenter")
	case k.nonblock && k.wait > 0:
		return usage("-n and -w exclude each other; to wait only for a quorum, use --wait-quorum")
	case waitsForQuorum && k.wait > 0:
		return usage("--wait-quorum goes with -n; -w waits for a quorum already")
	case k.nonblock || waitsForQuorum:
		k.wait = 0
	}
	return nil
}

// tryTime bounds one try at adopting, which meets the masters, gets their votes and confirms them.
func tryTime(c *connection) time.Duration { return 3 * c.NodeTimeout }

func (k *claim) request(c *connection, client *redlock.Client, outer *nest.Nest) runner.Request {
	q := runner.Request{Client: client, Names: k.names, Handle: k.handle, TryTime: tryTime(c), Wait: k.wait, QuorumWait: k.quorumWait}
	if k.owner != "" {
		q.Options = append(q.Options, redlock.WithOwner(k.owner))
	}
	if k.flags.Changed("permits") {
		q.Options = append(q.Options, redlock.WithPermits(k.permits))
	}
	if k.shared {
		q.Options = append(q.Options, redlock.WithShared())
	}
	if want := (nest.Want{Names: k.names, Permits: k.permits, Shared: k.shared, Reenter: k.reenter}); outer.MayHold(want) {
		q.Check = func(ctx context.Context) error { return outer.Check(ctx, client, want) }
	}
	return q
}

// refusal gives its exit status to the error of a request.
func (k *claim) refusal(err error) error {
	outer, nested := errors.AsType[*nest.HeldError](err)
	if nested && outer.Enterable() {
		err = fmt.Errorf("%w; run --reenter runs a command under its token", err)
	}
	switch {
	case nested && k.wait == runner.Forever:
		return &exit{exitUsage, err}
	case !nested && !errors.Is(err, redlock.ErrHeld):
		return err
	case k.conflict == 0:
		return nil // expected, so cron has nothing to mail
	}
	return &exit{int(k.conflict), err}
}
