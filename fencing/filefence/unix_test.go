//go:build unix

package filefence_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
)

func hasMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	if info.Mode() != want {
		t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
	}
}

func TestModes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	t.Chdir(t.TempDir())

	must(t, filefence.WriteFile(t.Context(), "public", 1, nil, 0o777))
	hasMode(t, "public", 0o755)
	hasMode(t, "public.fence", 0o644)

	must(t, filefence.WriteFile(t.Context(), "secret", 1, nil, 0o600))
	hasMode(t, "secret.fence", 0o600)
	hasMode(t, "secret.fence-lock", 0o600)

	for _, mode := range []fs.FileMode{0o400, 0o666, 0o750} {
		must(t, os.Chmod("secret", mode))
		file(t, "secret").Accepts(1, "value")
		hasMode(t, "secret", mode)
	}
}

func TestEverySpellingSharesOneFence(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	must(t, os.MkdirAll("real/inner", 0o700))
	links := map[string]string{
		"relative": "real/data", "absolute": filepath.Join(dir, "real/data"), "chain": "relative",
		"folder": "real", "deep": "real/inner", "real/inner/up": "../data", "through": "deep/../data",
	}
	for link, to := range links {
		must(t, os.Symlink(to, link))
	}
	// The first write goes through links that lead to no file yet.
	for i, path := range []string{"chain", "relative", "absolute", "folder/data", "deep/up", "deep/../data", "through", "./real//data"} {
		token := fencing.Token(i + 2)
		r := file(t)
		r.Name = path // as it is, since Join would tidy it
		r.Accepts(token, path)
		file(t, dir, "real/data").Refuses(token-1, token)
		file(t, dir, "real/data").Holds(token, path)
	}
	for link, want := range links {
		if to, err := os.Readlink(link); to != want {
			t.Errorf("link %s now leads to %q, %v", link, to, err)
		}
	}
}

func TestOnlyRegularFilesAreTouched(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o600))
	must(t, os.Symlink("loop", "loop"))
	must(t, os.Symlink("gone", "data.fence"))
	for _, path := range []string{"pipe", "loop", "data"} {
		if err := filefence.WriteFile(t.Context(), path, 1, nil, 0o600); err == nil {
			t.Errorf("%s was written", path)
		}
	}
	hasMode(t, "pipe", fs.ModeNamedPipe|0o600)
}

// calls are the ways to use the file at path.
func calls(ctx context.Context, path string) map[string]func() error {
	return map[string]func() error{
		"read":  func() error { _, err := filefence.ReadFile(ctx, path, 1); return err },
		"share": func() error { _, err := filefence.ReadFileShared(ctx, path, 1); return err },
		"write": func() error { return filefence.WriteFile(ctx, path, 1, nil, 0o600) },
	}
}

// refusesPipe waits for a call that must not open a pipe, where it would stay.
func refusesPipe(t *testing.T, result <-chan error) {
	t.Helper()
	select {
	case err := <-result:
		if err == nil || !strings.Contains(err.Error(), "not a regular file") {
			t.Errorf("got %v, want a refusal that names the cause", err)
		}
	case <-time.After(20 * time.Second):
		t.Fatal("the call hangs")
	}
}

func TestPipeIsRefusedAtOnce(t *testing.T) {
	for _, suffix := range []string{"", ".fence", ".fence-lock"} {
		path := filepath.Join(t.TempDir(), "data")
		must(t, syscall.Mkfifo(path+suffix, 0o600))
		for name, call := range calls(t.Context(), path) {
			t.Run(name+suffix, func(t *testing.T) {
				result := make(chan error, 1)
				go func() { result <- call() }()
				refusesPipe(t, result)
				hasMode(t, path+suffix, fs.ModeNamedPipe|0o600)
			})
		}
	}
}

// watched reports each time that a call looks whether it may go on waiting.
type watched struct {
	context.Context
	waits chan struct{}
}

func (w watched) Done() <-chan struct{} {
	select {
	case w.waits <- struct{}{}:
	default:
	}
	return w.Context.Done()
}

func TestPipeThatAppearsDuringTheWaitIsRefused(t *testing.T) {
	for name := range calls(t.Context(), "") {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "data")
			turn := flock.New(path + ".fence-lock")
			must(t, turn.Lock())
			ctx, result := watched{t.Context(), make(chan struct{}, 1)}, make(chan error, 1)
			go func() { result <- calls(ctx, path)[name]() }()
			<-ctx.waits
			must(t, syscall.Mkfifo(path, 0o600))
			must(t, turn.Unlock())
			refusesPipe(t, result)
			hasMode(t, path, fs.ModeNamedPipe|0o600)
		})
	}
}

func TestLeftoverLinkIsNotWrittenThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("other", []byte("kept"), 0o600))
	must(t, os.Symlink("other", "data.fence-temp"))
	file(t, "data").Accepts(1, "value")
	if got := contents(t, "other"); got != "kept" {
		t.Errorf("the other file holds %q", got)
	}
}
