package chaos

import (
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/chaos/internal/runner"
)

func parse(t *testing.T, args ...string) runner.Config {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("chaos runs were left out: they need SIGSTOP")
	}
	var flags runFlags
	cmd := new(cobra.Command)
	flags.declare(cmd, "redfence")
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	config, err := flags.config(cmd.Flags().Changed, map[string]Lock{"redfence": {}, "plain": {}}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestPrintedCommandGivesTheSameRun(t *testing.T) {
	for _, flags := range []string{"", "--seed 3", "--steady=false", "--lock plain --steady", "--faults none --guard=false", "--backend docker --image local --faults all --lock plain"} {
		first := parse(t, strings.Fields(flags)...)
		if again := parse(t, strings.Fields(first.Command)[1:]...); !reflect.DeepEqual(first, again) {
			t.Errorf("%q gave\n%+v\nand its command gave\n%+v", flags, first, again)
		}
	}
}

func TestListsMayBeTypedLoosely(t *testing.T) {
	clean := parse(t, "--seed=1", "--lock=plain", "--workload=counter,election", "--faults=kill,flush,pause-client")
	loose := parse(t, "--seed=1", "--lock= Plain", "--workload=Election; counter,", "--faults=PAUSE_CLIENT flush", "--faults=kill, kill")
	if !reflect.DeepEqual(clean, loose) {
		t.Errorf("got %+v, want %+v", loose, clean)
	}
}
