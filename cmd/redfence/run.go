package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/redlock"
)

func newRun(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] NAME... -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Wait for the locks, run the command, and renew until it exits. The command gets
REDFENCE_TOKEN and REDFENCE_LOCK. If renewal fails, its process group gets TERM,
and then KILL before the lease ends.

The exit status is the command's, or 128 plus its signal; or 1 (see -E) if the
lock is held, 64 for usage, 69 for no quorum, 75 if the lock was lost, and 126
or 127 if the command cannot run.`,
		Example: `  redfence run migrate -- ./migrate up
  redfence run -w 30 accounts ledger -- ./reconcile
  redfence run report -- sh -c './publish --token "$REDFENCE_TOKEN"'

  # In the crontab of many hosts, to run on one of them:
  redfence run -n -E 0 --hold-at-least 1m backup -- ./backup.sh`,
	}
	j := newJob(cmd)
	f := cmd.Flags()
	wait := runner.Forever
	nonblock := f.BoolP("nonblock", "n", false, "do not wait for the lock")
	f.VarP((*duration)(&wait), "wait", "w", "wait at most this long; a bare number is seconds")
	conflict := f.Uint8P("conflict-exit-code", "E", exitNo, "the exit `status` if -n or -w finds the lock held")
	f.Var((*duration)(&j.holdAtLeast), "hold-at-least", "keep the lock this long from its grant, even if the command exits sooner")
	permits := f.Int("permits", 0, "let up to this `number` of runners hold the name at once")

	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		if err := j.split(cmd, c, args); err != nil {
			return err
		}
		if *nonblock {
			if wait > 0 {
				return usage("-n and -w exclude each other")
			}
			wait = 0
		}
		return j.withRunner(c, func(r *runner.Runner, q runner.Request) error {
			if q.Wait = wait; f.Changed("permits") {
				q.Options = append(q.Options, redlock.WithPermits(*permits))
			}
			lease, err := r.Acquire(q)
			switch held := errors.Is(err, redlock.ErrHeld); {
			case held && *conflict == 0:
				return nil // expected, so cron has nothing to mail
			case held:
				return &exit{int(*conflict), err}
			case err != nil:
				return err
			}
			return runUnder(r, lease)
		})
	})
	return cmd
}
