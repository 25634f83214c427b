// Redfence runs commands under a lock on a majority of Redis masters, and
// looks after those masters. See docs/command.md, or redfence --help.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

// version is set for a release with -ldflags "-X main.version=...".
var version string

func main() {
	// go-redis would print each failed dial. Our own errors name every master.
	logging.Disable()
	os.Exit(report(newRoot().Execute()))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "redfence",
		Short: "Locks with fencing tokens, on a majority of Redis masters",
		Long: `Locks with fencing tokens, on a majority of independent Redis masters.

Each flag that says how to reach the masters has a variable too:
--max-ttl is REDFENCE_MAX_TTL, and so on. The flag wins.`,
		Example: `  redfence demo
  export REDFENCE_MASTERS=redis1:6379,redis2:6379,redis3:6379
  redfence run -n backup -- ./backup.sh
  redfence status backup`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	c := newConnection(root)
	root.AddCommand(newRun(c), newAcquire(c), newRelease(c), newElect(c), newStatus(c), newList(c), newBreak(c),
		newDoctor(c), newReady(c), newMonitor(c), newRegroup(c), newUpgrade(c), newAdmit(c), newDemo(), newDev(), newWatchdog())
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
