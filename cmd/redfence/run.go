package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/nest"
	"github.com/redfence/redfence/cmd/redfence/internal/runner"
)

func newRun(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] NAME... -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Wait for the locks, run the command, and renew until it exits. The command gets
REDFENCE_TOKEN and REDFENCE_LOCK. If renewal fails, its process group gets TERM,
and then KILL before the lease ends.

The forms of flock work too: NAME COMMAND [ARG...], and NAME -c 'SHELL TEXT'.
On a line that has --, every word before it is a flag or a lock name.

The exit status is the command's, or 128 plus its signal; or 1 (see -E) if the
lock is held, 64 for usage, 69 for no quorum, 75 if the lock was lost or that
of --adopt is gone, and 126 or 127 if the command cannot run.`,
		Example: `  redfence run migrate -- ./migrate up
  redfence run -w 30 accounts ledger -- ./reconcile
  redfence run --shared ledger -- ./export
  redfence run --adopt "$REDFENCE_HANDLE" -- ./deploy    # see redfence acquire
  redfence run report -c './publish --token "$REDFENCE_TOKEN"'

  # In the crontab of many hosts, to run on one of them:
  redfence run -n -E 0 --hold-at-least 1m backup -- ./backup.sh`,
	}
	j := newJob(cmd)
	f := cmd.Flags()
	j.defineTerms(f)
	f.Var((*duration)(&j.holdAtLeast), "hold-at-least", "keep the lock this long from its grant, even if the command exits sooner")
	f.BoolVar(&j.reenter, "reenter", false, "if a run that started this one holds the lock, run under its token")
	line := newRunLine(cmd)

	cmd.RunE = action(func(*cobra.Command, []string) error {
		if err := j.take(line, c); err != nil {
			return err
		}
		return j.withRunner(c, j.run)
	})
	return cmd
}

// take checks run's command line, and takes the names and the command from it.
func (j *job) take(line *runLine, c *connection) error {
	j.names, j.command = line.names, line.command
	if len(j.names) == 0 && !j.adopts() || len(j.command) == 0 {
		return line.incomplete()
	}
	if j.adopts() && j.grace >= 0 && j.ttl < 0 {
		return usage("with --adopt, --grace needs --ttl too, so that the two can be checked before the handle is spent")
	}
	return cmp.Or(c.masters.checkNames(line.suspects()), j.settle())
}

func (j *job) run(r *runner.Runner, q runner.Request) error {
	if j.adopts() {
		// A typo must not cost the handle and the lock.
		if err := r.CheckCommand(); err != nil {
			return err
		}
	}
	lease, err := r.Acquire(q)
	if outer, nested := errors.AsType[*nest.HeldError](err); nested && j.reenter && outer.Enterable() {
		_ = q.Client.Close() // the outer run renews, and this process is about to be replaced
		return exitWith(r.Become(lockVariables(outer.Token, outer.Names, outer.Permit)))
	}
	if err != nil {
		return j.refusal(err)
	}
	return j.runUnder(r, lease)
}
