package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/redlock"
)

const (
	defaultTTL      = 10 * time.Second
	watchdogCommand = "watchdog"
)

// A job is the flags and arguments that run and elect share.
type job struct {
	ttl, grace  time.Duration // negative unless set
	holdAtLeast time.Duration
	owner       string

	names, command []string
}

func newJob(cmd *cobra.Command) *job {
	j := &job{ttl: -1, grace: -1}
	f := cmd.Flags()
	f.Var((*duration)(&j.ttl), "ttl", "how long the lock outlives a runner that has died (default 10s, or the max TTL if less)")
	f.Var((*duration)(&j.grace), "grace", "the time between TERM and KILL; at most half the TTL (default a quarter)")
	f.StringVar(&j.owner, "owner", "", "the `label` that others see (default host:pid)")
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	return j
}

// split takes the lock names and the command from the arguments.
func (j *job) split(cmd *cobra.Command, c *connection, args []string) error {
	dash := cmd.ArgsLenAtDash()
	if dash < 1 || dash == len(args) {
		return usage("a lock name, then --, then a command are needed: redfence %s", cmd.Use)
	}
	j.names, j.command = args[:dash], args[dash:]
	return c.masters.checkNames(j.names)
}

// withRunner runs fn with a runner that catches signals, and the request for its lock.
func (j *job) withRunner(c *connection, fn func(*runner.Runner, runner.Request) error) error {
	r := &runner.Runner{Command: j.command, HoldAtLeast: j.holdAtLeast, Watchdog: []string{watchdogCommand}, Say: say}
	defer r.Close()
	return c.withClient(func(client *redlock.Client) (err error) {
		if j.ttl < 0 {
			j.ttl = min(defaultTTL, c.MaxTTL)
		}
		if j.ttl > c.MaxTTL {
			return usage("--ttl of %v is above the max TTL of %v. The lock is renewed for as long as the command runs, so a short TTL is enough; "+
				"raising --max-ttl, on every client, makes a restarted master sit out for that long", j.ttl, c.MaxTTL)
		}
		if r.Schedule, err = runner.NewSchedule(j.ttl, j.grace, c.DriftFactor); err != nil {
			return err
		}
		opts := []redlock.LockOption{redlock.WithTTL(j.ttl), redlock.WithAutoRenew()}
		if j.owner != "" {
			opts = append(opts, redlock.WithOwner(j.owner))
		}
		r.Listen()
		return fn(r, runner.Request{Client: client, Names: j.names, Options: opts, Wait: runner.Forever})
	})
}

// runUnder runs the command, and returns its exit status as an error.
func runUnder(r *runner.Runner, lease *redlock.Lease) error {
	status, err := r.Run(lease, []string{
		"REDFENCE_TOKEN=" + lease.Token().String(),
		"REDFENCE_LOCK=" + strings.Join(lease.Names(), "\n"),
		"REDFENCE_PERMIT=" + strconv.Itoa(lease.Permit()),
	})
	if err != nil {
		return err
	}
	return &exit{code: status}
}

// newWatchdog returns the command by which a runner starts its watchdog.
func newWatchdog() *cobra.Command {
	return &cobra.Command{Use: watchdogCommand, Hidden: true, Run: func(*cobra.Command, []string) { runner.Watch() }}
}
