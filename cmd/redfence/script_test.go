//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/redfence/redfence/internal/testkit/testbed"
	"github.com/redfence/redfence/internal/testkit/testbed/network"
)

// helpers are the shell scripts that every test script finds in its folder.
var helpers = map[string]string{
	// Records its token, and holds the lock until a signal comes.
	"hold": "echo $REDFENCE_TOKEN >>tokens; echo holding; exec cat leash",
	// Records its token.
	"note": "echo $REDFENCE_TOKEN >>tokens",
	// Prints whether any process named in a file still runs. A zombie does not.
	"alive": `for pid in $(cat $1); do ps -o stat= -p $pid; done | grep -qv Z && echo alive || echo dead`,
}

// TestScripts runs testdata/*.txtar on the built command and real servers.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, baseEnv()...)
			for name, script := range helpers {
				if err := os.WriteFile(filepath.Join(env.WorkDir, name), []byte(script), 0o600); err != nil {
					return err
				}
			}
			env.Values[worldKey{}] = &world{started: map[string]*started{}}
			return makeLeash(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"masters": with((*world).startMasters), "master": with((*world).master), "redis": with((*world).redis),
			"ports": with((*world).ports), "sentinel": with((*world).sentinel), "certificates": with((*world).certificates),
			"links": with((*world).startLinks), "cut": with((*world).cut),
			"exits": with((*world).exits), "start": with((*world).start), "signal": with((*world).signal), "finish": with((*world).finish),
			"await": with((*world).await), "rising": with((*world).rising), "portrange": with((*world).portRange),
		},
	})
}

// makeLeash makes the FIFO "leash". A process that reads it waits until the
// script is over and no longer, even if the runner under test fails to end it.
func makeLeash(env *testscript.Env) error {
	path := filepath.Join(env.WorkDir, "leash")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return err
	}
	leash, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		env.Defer(func() { _, _ = os.Remove(path), leash.Close() })
	}
	return err
}

// A world is what one script has started.
type world struct {
	servers testbed.Group
	links   *network.Network
	started map[string]*started
}

type worldKey struct{}

func with(command func(*world, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command takes no !")
		}
		command(ts.Value(worldKey{}).(*world), ts, args)
	}
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	ts.Check(err)
	return n
}

// masters N [ARG...] starts N more servers, as $M1, $M2... with ports $P1, $P2...
// The first call also sets REDFENCE_MASTERS.
func (w *world) startMasters(ts *testscript.TestScript, args []string) {
	group, err := testbed.StartProcesses(number(ts, args[0]), testbed.Config{Args: args[1:]})
	ts.Check(err)
	ts.Defer(func() { _ = group.Close() })
	if w.servers == nil {
		ts.Setenv("REDFENCE_MASTERS", strings.Join(group.Addrs(), ","))
	}
	w.servers = append(w.servers, group...)
	for i, addr := range w.servers.Addrs() {
		ts.Setenv(fmt.Sprint("M", i+1), addr)
		ts.Setenv(fmt.Sprint("P", i+1), addr[strings.LastIndex(addr, ":")+1:])
	}
}

// master kill|restart I... kills servers, or restarts them empty.
func (w *world) master(ts *testscript.TestScript, args []string) {
	for _, i := range args[1:] {
		server := w.servers[number(ts, i)-1]
		ts.Check(server.Wipe())
		if args[0] == "restart" {
			ts.Check(server.Start())
		}
	}
}

// redis I[,I...] COMMAND... prints each server's reply.
func (w *world) redis(ts *testscript.TestScript, args []string) {
	var command []any
	for _, arg := range args[1:] {
		command = append(command, arg)
	}
	for i := range strings.SplitSeq(args[0], ",") {
		client := redis.NewClient(&redis.Options{Addr: w.servers[number(ts, i)-1].Addr(), ReadTimeout: patience})
		reply, err := client.Do(context.Background(), command...).Result()
		ts.Check(client.Close())
		if !errors.Is(err, redis.Nil) {
			ts.Check(err)
		}
		fmt.Fprintln(ts.Stdout(), reply)
	}
}

// ports NAME... sets each variable to a free port.
func (*world) ports(ts *testscript.TestScript, args []string) {
	for _, name := range args {
		port, err := testbed.ReservePort()
		ts.Check(err)
		ts.Defer(func() { _ = port.Close() })
		ts.Setenv(name, strconv.Itoa(port.Number))
	}
}

// portrange NAME... sets the variables to free ports that follow one another.
func (w *world) portRange(ts *testscript.TestScript, args []string) {
	found := eventually(func() bool {
		w.ports(ts, args[:1])
		for i, name := range args[1:] {
			port := strconv.Itoa(number(ts, ts.Getenv(args[0])) + i + 1)
			claim, err := net.ListenPacket("udp", "127.0.0.1:"+port) // as ReservePort does
			if err != nil {
				return false
			}
			ts.Defer(func() { _ = claim.Close() })
			if l, err := net.Listen("tcp", "127.0.0.1:"+port); err != nil || l.Close() != nil {
				return false
			}
			ts.Setenv(name, port)
		}
		return true
	})
	if !found {
		ts.Fatalf("no free ports in a row")
	}
}

// certificates CA FILE... writes a new authority, and certificates signed by it.
func (*world) certificates(ts *testscript.TestScript, args []string) {
	ca, err := testbed.Certify(ts.MkAbs(args[0]), nil)
	ts.Check(err)
	for _, file := range args[1:] {
		_, err := testbed.Certify(ts.MkAbs(file), &ca)
		ts.Check(err)
	}
}

// sentinel I starts a Sentinel, at $SENTINEL, that knows server I as "group".
func (w *world) sentinel(ts *testscript.TestScript, args []string) {
	w.ports(ts, []string{"SENTINEL_PORT"})
	config := fmt.Sprintf("bind 127.0.0.1\nport %s\nsentinel monitor group 127.0.0.1 %s 1\n", ts.Getenv("SENTINEL_PORT"), ts.Getenv("P"+args[0]))
	ts.Check(os.WriteFile(ts.MkAbs("sentinel.conf"), []byte(config), 0o600))
	server, err := testbed.FindBinary()
	ts.Check(err)
	cmd := exec.Command(server, ts.MkAbs("sentinel.conf"), "--sentinel")
	cmd.SysProcAttr = testbed.ChildAttr()
	ts.Check(cmd.Start())
	ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	ts.Setenv("SENTINEL", "127.0.0.1:"+ts.Getenv("SENTINEL_PORT"))
	if !eventually(func() bool { return testbed.Answers(ts.Getenv("SENTINEL")) }) {
		ts.Fatalf("the Sentinel does not answer")
	}
}

// links sets $LINKS to another way to the masters, which cut can break.
func (w *world) startLinks(ts *testscript.TestScript, _ []string) {
	var err error
	w.links, err = network.New(1, w.servers.Addrs())
	ts.Check(err)
	ts.Defer(func() { _ = w.links.Close() })
	ts.Setenv("LINKS", strings.Join(w.links.Addrs(0), ","))
}

// cut I... swallows all traffic on those links.
func (w *world) cut(ts *testscript.TestScript, args []string) {
	for _, i := range args {
		ts.Check(w.links.Set(0, number(ts, i)-1, network.Condition{Silent: true}))
	}
}

// exits STATUS PROGRAM [ARG...] is exec with an exact exit status.
func (*world) exits(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exited.ExitCode(), nil
	}
	ts.Check(err)
	if status != number(ts, args[0]) {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// A started is a redfence in the background.
type started struct {
	cmd  *exec.Cmd
	wait func() error
}

// start NAME ARG... starts redfence, with its output in NAME.out and NAME.err.
func (w *world) start(ts *testscript.TestScript, args []string) {
	cmd := exec.Command(binary, args[1:]...)
	cmd.Dir, cmd.SysProcAttr, cmd.Env = ts.MkAbs("."), testbed.ChildAttr(), baseEnv()
	for _, name := range []string{"PATH", "REDFENCE_MASTERS", "REDFENCE_MAX_TTL", "REDFENCE_PREFIX", "REDFENCE_NODE_TIMEOUT"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	create := func(suffix string) *os.File {
		f, err := os.Create(ts.MkAbs(args[0] + suffix))
		ts.Check(err)
		ts.Defer(func() { _ = f.Close() })
		return f
	}
	cmd.Stdout, cmd.Stderr = create(".out"), create(".err")
	ts.Check(cmd.Start())
	s := &started{cmd, sync.OnceValue(cmd.Wait)}
	w.started[args[0]] = s
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = s.wait()
	})
}

// signal NAME SIGNAL sends a signal to what start started.
func (w *world) signal(ts *testscript.TestScript, args []string) {
	ts.Check(w.started[args[0]].cmd.Process.Signal(unix.SignalNum("SIG" + args[1])))
}

// finish NAME STATUS waits for what start started, and passes its output on.
func (w *world) finish(ts *testscript.TestScript, args []string) {
	s := w.started[args[0]]
	status := exitStatus(s.cmd, s.wait)
	fmt.Fprint(ts.Stdout(), ts.ReadFile(args[0]+".out"))
	fmt.Fprint(ts.Stderr(), ts.ReadFile(args[0]+".err"))
	if status != number(ts, args[1]) {
		ts.Fatalf("exit status %d, want %s", status, args[1])
	}
}

// exitStatus waits for a command, and returns -1 if a signal ended it or it had to be killed.
func exitStatus(cmd *exec.Cmd, wait func() error) int {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGKILL) })()
	_ = wait()
	return cmd.ProcessState.ExitCode()
}

// await PATTERN FILE waits for a file to match. await PATTERN PROGRAM ARG...
// waits for a program's output to.
func (*world) await(ts *testscript.TestScript, args []string) {
	pattern, text := regexp.MustCompile("(?m)"+args[0]), ""
	matched := eventually(func() bool {
		if len(args) > 2 {
			_ = ts.Exec(args[1], args[2:]...)
			text = ts.ReadFile("stdout")
		} else {
			content, _ := os.ReadFile(ts.MkAbs(args[1]))
			text = string(content)
		}
		return pattern.MatchString(text)
	})
	if !matched {
		ts.Fatalf("no match for %q in %q", args[0], text)
	}
}

// rising N FILE checks that a file has N tokens, each above the last.
func (*world) rising(ts *testscript.TestScript, args []string) {
	tokens, last := strings.Fields(ts.ReadFile(args[1])), 0
	for _, token := range tokens {
		if number(ts, token) <= last || len(tokens) != number(ts, args[0]) {
			ts.Fatalf("want %s rising tokens, have %v", args[0], tokens)
		}
		last = number(ts, token)
	}
	if last == 0 {
		ts.Fatalf("no tokens")
	}
}
