//go:build unix

package compat_test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/testkit/compat"
)

var baseCommit = flag.String("base", compat.Release1, "the commit whose command today's is compared with")

func base() release { return release{"commit " + *baseCommit, *baseCommit} }

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(-\w)?,? +(--[\w-]+)( \S+)?  .*?(?:\(default (\S+)\))?$`)
	commandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
)

// A flagSpec is what a script may rely on.
type flagSpec struct {
	short, preset string
	takesValue    bool
}

// flags reads every flag of a command, and of those below it, from their help.
// With like, it follows that program's commands.
func flags(t *testing.T, program, like string, path ...string) map[string]flagSpec {
	help := func(program string) string {
		return compat.Run(t, ".", program, append(slices.Clone(path), "--help")...)
	}
	found := map[string]flagSpec{}
	name := strings.Join(append([]string{"redfence"}, path...), " ")
	text := help(program)
	if !regexp.MustCompile(`Usage:\n  ` + name + `\s`).MatchString(text) {
		t.Errorf("the command %q has gone", name)
	}
	for _, m := range flagLine.FindAllStringSubmatch(text, -1) {
		found[name+" "+m[2]] = flagSpec{m[1], m[4], m[3] != ""}
	}
	if list := commandList.FindStringSubmatch(help(like)); list != nil {
		for line := range strings.Lines(list[1]) {
			maps.Copy(found, flags(t, program, like, append(slices.Clone(path), strings.Fields(line)[0])...))
		}
	}
	return found
}

func TestCommandKeepsItsFlags(t *testing.T) {
	t.Parallel()
	old := base().command(t)
	was, is := flags(t, old, old), flags(t, today.command(t), old)
	if was["redfence run --wait"] != (flagSpec{"-w", "", true}) || was["redfence list --max-ttl"].preset != "1m0s" {
		t.Fatalf("the help was misread: %v", was)
	}
	for name, want := range was {
		got, ok := is[name]
		if want.short == "" {
			got.short = "" // it may gain one
		}
		if !ok || got != want {
			t.Errorf("%s was %+v, and is %+v (there: %v)", name, want, got, ok)
		}
	}
	t.Log(len(was), "flags")
}

// A transcript is how one release ended a list of commands.
type transcript struct {
	*group
	release
	steps   []string
	results []result
}

// does runs a command line. A shell's command comes last, in one piece.
func (s *transcript) does(status int, line string, shell ...string) {
	s.t.Helper()
	args := strings.Fields(line)
	if shell != nil {
		args = append(args, "--", "sh", "-c", shell[0])
	}
	s.note(line, s.exits(status, s.release, args...))
}

func (s *transcript) note(step string, got result) {
	// Each release has masters of its own.
	for i, addr := range s.Addrs() {
		got.stdout = strings.ReplaceAll(got.stdout, `"`+addr+`"`, fmt.Sprintf(`"master %d"`, i))
	}
	s.steps, s.results = append(s.steps, step), append(s.results, got)
}

// listens notes the first line of elect --listen.
func (s *transcript) listens(name string) {
	cmd := s.prepare(s.release, "elect", "--listen", "--json", name)
	output, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	_, _ = cmd.Process.Kill(), cmd.Wait()
	must(s.t, err)
	s.note("elect --listen --json "+name, result{stdout: line})
}

// play reaches every exit status and every JSON field in release 1's manual.
func (s *transcript) play() {
	s.does(64, "nonsense")
	s.does(64, "status a b")
	s.does(64, "run -- true")
	s.does(64, "run job --")
	s.does(64, "run -w soon job -- true")
	s.does(64, "run -E 256 job -- true")
	s.does(64, "run --ttl 1h job -- true")
	s.does(0, "run b a", `echo "$REDFENCE_LOCK" $REDFENCE_PERMIT; test $REDFENCE_TOKEN -gt 0`)
	s.does(0, "run --permits 1 pool", `echo $REDFENCE_LOCK $REDFENCE_PERMIT`)
	s.does(7, "run --hold-at-least 0.01 --grace 1 job", "exit 7")
	s.does(7, "elect job", "exit 7")
	s.does(143, "run job", "kill -TERM $$")
	s.does(126, "run job -- /dev/null")
	s.does(127, "run job -- no-such-program")
	s.does(75, "run job", s.command(s.t)+" break job >/dev/null")
	s.does(64, "status --masters "+s.Addrs()[0])
	s.does(0, "status --wait --json job")
	s.does(0, "list --json")
	s.does(0, "break --json job")
	s.listens("job")

	s.abandons(s.release, "--owner", "ann")
	s.does(1, "run -n job -- true")
	s.does(1, "run -w 0.01 job -- true")
	s.does(9, "run -n -E 9 job -- true")
	s.listens("job")
	for _, line := range []string{"status --json job", "list --json", "break --json job"} {
		s.does(0, line)
	}
	s.does(-1, "run --ttl 10m --owner \xfe \xff", "kill -KILL $PPID")
	s.does(0, "status --json \xff")
	s.listens("\xff")
	s.Do(nil, "set", "cache", "another program's")
	s.does(0, "status --json cache")
	s.does(1, "break cache")

	s.does(0, "doctor --json")
	s.Do([]int{0}, "config", "set", "maxmemory-policy", "allkeys-lru")
	s.does(1, "doctor --json")
	s.Do([]int{0}, "config", "set", "maxmemory-policy", "noeviction")

	env := s.env
	for _, name := range []string{"MASTERS", "MASTERS_FILE", "MAX_TTL", "NODE_TIMEOUT", "DRIFT_FACTOR", "STRICT_COLD_START",
		"TRUST_PERSISTENCE", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY", "VERBOSE"} {
		s.set("REDFENCE_"+name, "no://thing")
		s.does(64, "status") // so the variable is read
		s.env = env
	}
	s.set("REDIS_SERVER", "no-such-program")
	s.does(70, "demo")
	s.env = env

	s.set("REDFENCE_PREFIX", "brief:").set("REDFENCE_MAX_TTL", "1s")
	s.does(0, "run -w 20 job -- true")
	s.does(0, "regroup --json --to "+s.Addrs()[0])
	s.env = env

	s.Restart(0)
	s.Kill(1)
	s.does(69, "status --json")
	s.listens("job")
	s.Kill(0)
	for _, line := range []string{"run -n -E 0 job -- true", "status --wait --timeout 0.1", "list", "break job", "doctor"} {
		s.does(69, line)
	}
}

func TestCommandKeepsItsExitStatusesAndJSON(t *testing.T) {
	t.Parallel()
	was, is := &transcript{group: newGroup(t), release: base()}, &transcript{group: newGroup(t), release: today}
	was.play()
	is.play()
	for i, step := range was.steps {
		old, now := was.results[i].stdout, is.results[i].stdout
		switch {
		case strings.Contains(step, "--json"):
			var want, got any
			must(t, json.Unmarshal([]byte(old), &want))
			must(t, json.Unmarshal([]byte(now), &got))
			if field := missing("", want, got); field != "" {
				t.Errorf("redfence %s: %s has changed\nwas %sis  %s", step, field, old, now)
			}
		case strings.HasPrefix(step, "run") && old != now:
			t.Errorf("redfence %s printed %q, and now %q", step, old, now)
		}
	}
}

// varying matches the fields whose values differ from run to run, or are prose.
var varying = regexp.MustCompile(`\.(token|left_ms|error|problem|fix)$`)

// missing returns the path of something in want that got lacks. It may have more.
func missing(path string, want, got any) string {
	if reflect.TypeOf(want) != reflect.TypeOf(got) {
		return path + "."
	}
	switch want := want.(type) {
	case map[string]any:
		for name, value := range want {
			if field := missing(path+"."+name, value, got.(map[string]any)[name]); field != "" {
				return field
			}
		}
	case []any:
		for i, value := range want {
			if !slices.ContainsFunc(got.([]any), func(item any) bool { return missing(path, value, item) == "" }) {
				return fmt.Sprintf("%s[%d]", path, i)
			}
		}
	default:
		if want != got && !varying.MatchString(path) {
			return path
		}
	}
	return ""
}
