// Redfence runs commands under a lock on a majority of Redis masters, and
// looks after those masters. See docs/command.md, or redfence --help.
package main

import (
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
		Use:           "redfence",
		Short:         "Locks with fencing tokens, on a majority of Redis masters",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newDemo(), newDev())
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
