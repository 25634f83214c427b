package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	need(t, "systemd-analyze")
	server, err := testbed.FindBinary()
	must(t, err)
	installed := strings.NewReplacer("/usr/local/bin/redfence", binary, "/usr/bin/redis-server", server)
	for _, name := range []string{"redfence-master.service", "redfence-monitor.service"} {
		unit := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(unit, []byte(installed.Replace(read(t, "systemd/"+name))), 0o644))
		// A misspelt setting is only a remark, with status 0.
		if output := run(t, "systemd-analyze", "verify", unit); strings.Contains(output, name) {
			t.Error(output)
		}
	}
}

func TestTheMastersConfigurationServesNobodyUntilItHasAPassword(t *testing.T) {
	t.Parallel()
	server, err := testbed.FindBinary()
	must(t, err)
	start := func(config string) (addr string) {
		addr, file := freeAddr(t), filepath.Join(t.TempDir(), "master.conf")
		_, port, _ := strings.Cut(addr, ":")
		config = strings.NewReplacer("\nport 6379", "\nport "+port, "\nbind *", "\nbind 127.0.0.1").Replace(config)
		must(t, os.WriteFile(file, []byte(config), 0o600))
		background(t, server, file)
		return addr
	}
	shipped := read(t, "systemd/master.conf")
	closed := start(shipped)
	open := start(strings.Replace(shipped, "user default off", "user default on >"+password+" ~* &* +@all", 1))

	run(t, binary, "run", "--masters", "redis://:"+password+"@"+open, "--node-timeout", "20s", "--wait-quorum", patience.String(), "job", "--", "true")
	output, err := try(binary, "ready", "--masters", closed, "--timeout", patience.String())
	if err == nil || !strings.Contains(output, "password") {
		t.Errorf("%v\n%s", err, output)
	}
}
