//go:build unix

package filefence_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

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

func TestLeftoverLinkIsNotWrittenThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("other", []byte("kept"), 0o600))
	must(t, os.Symlink("other", "data.fence-temp"))
	file(t, "data").Accepts(1, "value")
	if got := contents(t, "other"); got != "kept" {
		t.Errorf("the other file holds %q", got)
	}
}
