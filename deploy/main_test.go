package deploy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait for a condition.
const patience = 2 * time.Minute

// binary is the built command, alone in its folder.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "redfence-deploy-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "redfence")
	if _, err := try("go", "-C", "..", "build", "-race", "-buildvcs=false", "-ldflags=-s", "-o", binary, "./cmd/redfence"); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try runs a program, and returns all that it printed.
func try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %q: %w\n%s", program, args, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := try(program, args...)
	must(t, err)
	return output
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed; make test installs it where there is a package", program)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// eventually waits until check finds nothing wrong.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}

// direct uses no proxy.
var direct = &http.Client{Transport: &http.Transport{}, Timeout: patience}

func get(url string) (string, error) {
	reply, err := direct.Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s\n%s", url, reply.Status, body)
	}
	return string(body), err
}
