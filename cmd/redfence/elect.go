package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
)

func newElect(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "elect [flags] NAME -- COMMAND [ARG...]",
		Short: "Run a command while leader, or watch who leads",
		Long: `Campaign for NAME, and run the command while leader, as run does. After a loss,
stop the command and campaign again. When the command exits by itself, resign
and exit with its status.

With --listen, print each change of leader until interrupted.`,
		Example: `  redfence elect --owner "$(hostname)" scheduler -- ./scheduler
  redfence elect --listen scheduler`,
	}
	j := newJob(cmd)
	listen := cmd.Flags().BoolP("listen", "l", false, "do not campaign; print each change of leader")
	asJSON := jsonFlag(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		switch {
		case *listen && len(args) != 1:
			return usage("--listen takes one name and no command")
		case *listen:
			if err := c.masters.checkNames(args); err != nil {
				return err
			}
			return c.withClient(func(client *redlock.Client) error { return watchLeader(cmd.Context(), client, args[0], *asJSON) })
		case *asJSON:
			return usage("--json goes with --listen")
		}
		dash := cmd.ArgsLenAtDash()
		if dash < 1 || dash == len(args) {
			return usage("a lock name, then --, then a command are needed: redfence %s", cmd.Use)
		}
		j.names, j.command = args[:dash], args[dash:]
		if err := c.masters.checkNames(j.names); err != nil {
			return err
		}
		if len(j.names) > 1 {
			return usage("an election has one name, not %d", len(j.names))
		}
		return j.withRunner(c, j.campaign)
	})
	return cmd
}

// campaign is election.Run for a process, which needs the lease to time its signals.
func (j *job) campaign(r *runner.Runner, q runner.Request) error {
	// A standby must not learn of a typo on the day it is needed.
	if err := r.CheckCommand(); err != nil {
		return err
	}
	for {
		lease, err := r.Acquire(q)
		if err != nil {
			return j.refusal(err)
		}
		if err = j.runUnder(r, lease); !errors.Is(err, redlock.ErrLost) || r.Signalled() {
			return err
		}
		say("%v; campaigning again", err)
	}
}

type leaderReport struct {
	State       string        `json:"state"`
	Owner       string        `json:"owner,omitempty"`
	OwnerBase64 []byte        `json:"owner_base64,omitempty"`
	Token       fencing.Token `json:"token,omitempty"`
	Error       string        `json:"error,omitempty"`
}

func watchLeader(ctx context.Context, client *redlock.Client, name string, asJSON bool) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	for leader, err := range election.New(client, name, "").Watch(ctx) {
		r := leaderReport{State: "leader", Owner: leader.ID, OwnerBase64: exact(leader.ID), Token: leader.Token}
		line := fmt.Sprintf("leader %s, token %v", cell(leader.ID), leader.Token)
		switch {
		case errors.Is(err, election.ErrNoLeader):
			r.State, line = "no-leader", err.Error()
		case errors.Is(err, redlock.ErrNoQuorum):
			r.State, r.Error, line = "no-quorum", err.Error(), plain(err.Error())
		case err != nil:
			return err
		}
		if !asJSON {
			fmt.Println(line)
		} else if err := printJSON(r); err != nil {
			return err
		}
	}
	return nil
}
