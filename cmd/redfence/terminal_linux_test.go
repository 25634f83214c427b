package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A console is an interactive shell on a terminal of its own.
type console struct {
	t        *testing.T
	keyboard *os.File
	screen   string // a file with all that was shown
	seen     int
}

func newConsole(t *testing.T) *console {
	t.Parallel()
	masters := must(testbed.StartProcesses(1, testbed.Config{}))
	t.Cleanup(func() { _ = masters.Close() })

	c := &console{t: t, keyboard: must(os.OpenFile("/dev/ptmx", os.O_RDWR, 0)), screen: filepath.Join(t.TempDir(), "screen")}
	fd := int(c.keyboard.Fd())
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	tty := must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(fd, unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	defer func() { _ = tty.Close() }()

	shell := exec.Command("bash", "--norc", "--noediting", "-i")
	shell.Env = append(baseEnv(), "REDFENCE_MASTERS="+masters[0].Addr(), "PS1=prompt>", "HISTFILE=")
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	display := exec.Command("cat")
	screen := must(os.Create(c.screen))
	defer func() { _ = screen.Close() }()
	display.Stdin, display.Stdout = c.keyboard, screen
	for _, cmd := range []*exec.Cmd{shell, display} {
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_, _ = cmd.Process.Kill(), c.keyboard.Close()
			_ = cmd.Wait()
		})
	}
	c.press("", "prompt>")
	return c
}

// press types keys, and waits for each text to appear in turn.
func (c *console) press(keys string, texts ...string) {
	c.t.Helper()
	must(c.keyboard.WriteString(keys))
	for _, text := range texts {
		var shown string
		if !eventually(func() bool {
			shown = string(must(os.ReadFile(c.screen)))
			return strings.Contains(shown[c.seen:], text)
		}) {
			c.t.Fatalf("%q did not appear after %q:\n%s", text, keys, shown)
		}
		c.seen += strings.Index(shown[c.seen:], text) + len(text)
	}
}

const (
	ctrlC, ctrlZ = "\x03", "\x1a"
	// The sum tells the command's output from the echo of what was typed.
	parrot = `redfence run --ttl 1m job -- sh -c 'echo ready$((1+1)); while read x; do echo got-$x; done'`
)

func TestAnInteractiveCommandIsSuspendedResumedAndInterrupted(t *testing.T) {
	c := newConsole(t)
	c.press(parrot+"\n", "ready2")
	c.press("a\n", "got-a")
	c.press(ctrlZ, "Stopped", "prompt>")
	c.press("fg\n", "redfence run")
	c.press("b\n", "got-b")
	c.press(ctrlC, "prompt>")
	c.press("echo status-$?; redfence status job\n", "status-130", "is not held")
}

func TestACommandInAPipelineGetsTheTerminalWhenItReads(t *testing.T) {
	c := newConsole(t)
	c.press(parrot+" | cat\n", "ready2")
	c.press("a\n", "got-a")
}

func TestACommandSuspendedPastItsLeaseNeverRunsAgain(t *testing.T) {
	c := newConsole(t)
	c.press(`redfence run --ttl 5s job -- sh -c 'trap "exit 1" CONT; echo ready$((1+1)); read x'`+"\n", "ready2")
	c.press(ctrlZ, "Stopped", "prompt>")
	c.press("redfence run job -- true; fg; echo status-$?\n", "lease lost", "status-75")
}

func TestCtrlCEndsTheCallingScriptToo(t *testing.T) {
	c := newConsole(t)
	c.press(`bash -c 'redfence run --ttl 1m job -- sh -c "echo ready$((1+1)); read x"; exit 5'`+"\n", "ready2")
	c.press(ctrlC, "prompt>")
	c.press("echo status-$?\n", "status-130")
}

func TestAScriptGetsItsTerminalBackAsItWas(t *testing.T) {
	c := newConsole(t)
	c.press(`sh -c 'a=$(stty -g); redfence run job -- sh -c "stty raw -echo; kill -9 \$\$"; [ $a = $(stty -g) ]; echo same-$?; read x; echo got-$x'`+"\n", "same-0")
	c.press("a\n", "got-a")
}
