package filefence_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
)

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestCorruptFenceIsRefusedAndKept(t *testing.T) {
	for _, text := range []string{"", "\x00\x00\x00", "17\n", "redfence 1 17", "redfence 1 17 00000000\n", "redfence 2 7 6abf4a82\n", strings.Repeat("9", 1<<20)} {
		r := file(t, t.TempDir(), "data")
		r.Accepts(5, "kept")
		must(t, os.WriteFile(r.Name+".fence", []byte(text), 0o600))
		r.Fails(t.Context(), 99, fencing.ErrCorrupt)
		if contents(t, r.Name) != "kept" || contents(t, r.Name+".fence") != text {
			t.Errorf("a fence of %.40q, or its file, was changed", text)
		}
	}
}

func TestFileWithoutAFenceIsAdopted(t *testing.T) {
	r := file(t, t.TempDir(), "data")
	must(t, os.WriteFile(r.Name, []byte("old"), 0o600))
	r.Holds(5, "old")
	r.Refuses(4, 5)
}

func TestFenceOutlivesItsFile(t *testing.T) {
	r := file(t, t.TempDir(), "data")
	r.Accepts(5, "value")
	must(t, os.Remove(r.Name))
	r.Refuses(4, 5)
}

func TestUnusablePathsLeaveNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, path := range []string{"", ".", dir, "missing/", "missing/data", "data.fence", "data.FENCE", "data.fence-lock", "data.fence-temp", "a\x00b"} {
		_, readErr := filefence.ReadFile(t.Context(), path, 1)
		writeErr := filefence.WriteFile(t.Context(), path, 1, nil, 0o600)
		if readErr == nil || writeErr == nil {
			t.Errorf("%q was accepted: %v, %v", path, readErr, writeErr)
		}
		if errors.Is(readErr, fs.ErrNotExist) {
			t.Errorf("%q reads as a missing file, though no token was recorded", path)
		}
	}
	if left, _ := filepath.Glob("*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}
