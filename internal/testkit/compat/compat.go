// Package compat builds programs from an earlier commit. Its tests run them
// beside today's, on the same servers.
package compat

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redfence/redfence/internal/testkit/locktest"
)

// Release1 is the commit of the first release.
const Release1 = "b581d28"

// Root returns the top folder of today's source.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// resolve returns a commit's full name, or skips the test if this copy lacks it.
func resolve(t testing.TB, commit string) string {
	t.Helper()
	name, err := exec.Command("git", "-C", Root(), "rev-parse", "--verify", "--quiet", commit+"^{commit}").Output()
	if err != nil {
		t.Skipf("it builds commit %s, so it needs git and a clone with the whole history", commit)
	}
	return strings.TrimSpace(string(name))
}

// Source returns a new folder with the source of a commit.
func Source(t testing.TB, commit string) string {
	t.Helper()
	commit = resolve(t, commit)
	dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "source.tar")
	Run(t, Root(), "git", "archive", "--output", archive, commit)
	Run(t, dir, "tar", "-xf", archive)
	return dir
}

var building sync.Mutex

// Program returns the program in a folder of a commit. It is built once, and
// kept in the user's cache folder. With source, it is today's file of that name
// in the folder, built against the commit's packages.
func Program(t testing.TB, commit, folder, source string, race bool) string {
	t.Helper()
	commit = resolve(t, commit)
	var text []byte
	cache, err := os.UserCacheDir()
	locktest.Must(t, err)
	if source != "" {
		text, err = os.ReadFile(filepath.Join(Root(), folder, source))
		locktest.Must(t, err)
	}
	key := sha256.Sum256(fmt.Append(text, commit, folder, race, runtime.Version(), runtime.GOOS, runtime.GOARCH))
	program := filepath.Join(cache, "redfence", fmt.Sprintf("%.7s-%x", commit, key[:8]), filepath.Base(folder))

	building.Lock()
	defer building.Unlock()
	if _, err := os.Stat(program); err == nil {
		return program
	}
	dir := filepath.Join(Source(t, commit), folder)
	if source != "" {
		locktest.Must(t, os.MkdirAll(dir, 0o750))
		locktest.Must(t, os.WriteFile(filepath.Join(dir, source), text, 0o600))
	}
	unfinished := fmt.Sprint(program, ".", os.Getpid()) // another test run may be building it too
	Run(t, dir, "go", "build", "-buildvcs=false", "-ldflags=-s", fmt.Sprint("-race=", race), "-o", unfinished)
	locktest.Must(t, os.Rename(unfinished, program))
	return program
}

// Race reports whether this test has the race detector. A build that follows
// suit finds its dependencies compiled.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Run returns the output of a command that has to succeed.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}
