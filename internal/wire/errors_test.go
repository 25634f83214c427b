package wire

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"testing"
)

func outlookOf(err error) outlook {
	switch {
	case IsFinal(AfterEntry(err)):
		return stays
	case IsFinal(err):
		return wrongPassword
	case errors.Is(err, ErrWrongServer):
		return passesElsewhere
	case errors.Is(err, ErrCrowded):
		return passesWithRoom
	}
	return passes
}

func TestServerErrors(t *testing.T) {
	const in62 = "ERR Error running script (call to f_0123): @user_script:9: @user_script: 9: "
	for _, test := range []struct {
		text    string
		outlook outlook
		phrase  string
	}{
		{"LOADING Redis is loading the dataset in memory", passes, "LOADING"},
		{"BUSY Redis is busy running a script.", passes, "BUSY"},
		{"CLUSTERDOWN The cluster is down", passes, "CLUSTERDOWN"},
		{"OOM command not allowed when used memory > 'maxmemory'.", passes, "raise maxmemory"},
		{in62 + "-MISCONF Redis is configured to save RDB snapshots", passes, "cannot save"},
		{"NOREPLICAS Not enough good replicas to write.", passes, "min-replicas-to-write"},
		{"ERR something new", passes, "something new"},
		{in62 + "-READONLY You can't write against a read only replica.", passesElsewhere, "primary"},
		{"MASTERDOWN Link with MASTER is down", passesElsewhere, "primary"},
		{"ERR max number of clients reached", passesWithRoom, "maxclients"},
		{"WRONGPASS invalid username-password pair or user is disabled.", wrongPassword, "password"},
		{"NOAUTH Authentication required.", wrongPassword, "password"},
		{"ERR Protocol error: unauthenticated multibulk length", wrongPassword, "password"},
		{"NOPERM User u has no permissions to access the 'OOM WRONGPASS ' key", stays, "doctor"},
		{"ERR The user executing the script can't run this command or subcommand", stays, "doctor"},
		{"DENIED Redis is running in protected mode", stays, "protected-mode"},
		{"ERR DB index is out of range", stays, "database number"},
		{"ERR script tried accessing undeclared key, key: job", stays, "any key"},
		{"MOVED 1 127.0.0.1:1", stays, "redis+cluster"},
		{"NOINFO", stays, "+info"},
		{"ERR NORUNID", stays, "run_id"},
	} {
		if err := ServerError(test.text); outlookOf(err) != test.outlook || !strings.Contains(err.Error(), test.phrase) {
			t.Errorf("%q has outlook %d, and says %q", test.text, outlookOf(err), err)
		}
	}
}

func TestServerErrorIsOneShortLine(t *testing.T) {
	text := ServerError("ERR \x1b[2J\r\n\xff" + strings.Repeat("x", 1<<20)).Error()
	if len(text) > 2*maxErrorText || strings.ContainsAny(text, "\x1b\r\n") {
		t.Fatalf("%.500q", text)
	}
}

// On a 32-bit server these print every token as 2147483647.
func TestNoLuaFormatsANumberAsAnInteger(t *testing.T) {
	integer := regexp.MustCompile(`format\(\s*['"][^\n]*%[-+ #0-9.]*[diuoxX]`)
	if !integer.MatchString(`string.format('%s:%016x', a, b)`) {
		t.Fatal("the pattern finds nothing")
	}
	names, err := fs.Glob(luaFiles, "lua/*.lua")
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		text, _ := luaFiles.ReadFile(name)
		if call := integer.Find(text); call != nil {
			t.Errorf("%s has %s", name, call)
		}
	}
}
