package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/nest"
	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

const (
	defaultTTL      = 10 * time.Second
	watchdogCommand = "watchdog"
	raisingMaxTTL   = "raising --max-ttl, on every client, stops locking for that long if most masters restart at once"
	// Linux passes on no variable of more than 128 KiB.
	maxNamesSize = 128<<10 - len("REDFENCE_LOCK=\x00")
)

// A job is the flags and arguments that run and elect share.
type job struct {
	claim
	ttl, grace  time.Duration // negative unless set
	holdAtLeast time.Duration
	command     []string

	// Set by withRunner.
	nest        *nest.Nest
	driftFactor float64
}

func newJob(cmd *cobra.Command) *job {
	j := &job{ttl: -1, grace: -1}
	f := cmd.Flags()
	j.define(f)
	f.Var((*duration)(&j.ttl), "ttl", "how long the lock outlives a runner that has died (default 10s, or the max TTL if less)")
	f.Var((*duration)(&j.grace), "grace", "the time between TERM and KILL; at most half the TTL (default a quarter)")
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	return j
}

// withRunner runs fn with a runner that catches signals, and the request for its lock.
func (j *job) withRunner(c *connection, fn func(*runner.Runner, runner.Request) error) error {
	if j.size() > maxNamesSize {
		return usage("the names have %d bytes together, and REDFENCE_LOCK can pass at most %d to the command: use fewer or shorter names", j.size(), maxNamesSize)
	}
	r := &runner.Runner{Command: j.command, HoldAtLeast: j.holdAtLeast, Watchdog: []string{watchdogCommand}, Say: say}
	defer r.Close()
	return c.withClient(func(client *redlock.Client) error {
		j.nest, j.driftFactor = nest.New(c.Prefix), c.DriftFactor
		q := j.request(c, client, j.nest)
		q.Options = append(q.Options, redlock.WithAutoRenew())
		if j.ttl < 0 && !j.adopts() {
			j.ttl = min(defaultTTL, c.MaxTTL)
		}
		if j.ttl > c.MaxTTL {
			return usage("--ttl of %v is above the max TTL of %v. The lock is renewed for as long as the command runs, so a short TTL is enough; "+
				raisingMaxTTL, j.ttl, c.MaxTTL)
		}
		if j.ttl >= 0 {
			// A grace that does not fit must show before the lock is taken.
			if _, err := runner.NewSchedule(j.ttl, j.grace, j.driftFactor); err != nil {
				return err
			}
			q.Options = append(q.Options, redlock.WithTTL(j.ttl))
		}
		r.Listen()
		return fn(r, q)
	})
}

// runUnder runs the command, and returns its exit status as an error.
func (j *job) runUnder(r *runner.Runner, lease *redlock.Lease) (err error) {
	if r.Schedule, err = runner.NewSchedule(lease.TTL(), j.grace, j.driftFactor); err != nil {
		return err
	}
	return exitWith(r.Run(lease, append(lockVariables(lease.Token(), lease.Names(), lease.Permit()), j.nest.Variable(lease))))
}

func lockVariables(token fencing.Token, names []string, permit int) []string {
	return []string{
		"REDFENCE_TOKEN=" + token.String(),
		"REDFENCE_LOCK=" + strings.Join(names, "\n"),
		"REDFENCE_PERMIT=" + strconv.Itoa(permit),
	}
}

func exitWith(status int, err error) error {
	if err != nil {
		return err
	}
	return &exit{code: status}
}

// newWatchdog returns the command by which a runner starts its watchdog.
func newWatchdog() *cobra.Command {
	return &cobra.Command{Use: watchdogCommand, Hidden: true, Run: func(*cobra.Command, []string) { runner.Watch() }}
}
