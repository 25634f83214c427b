//go:build unix

package compat_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/testkit/compat"
)

// The module is release 1's examples/, joined by each package's example_test.go.
// Only its go.mod changes, as a user's would.
func TestRelease1sExamplesRunOnTodaysModules(t *testing.T) {
	t.Parallel()
	source := compat.Source(t, compat.Release1)
	module := filepath.Join(source, "examples")
	must(t, os.RemoveAll(filepath.Join(module, "sqltest"))) // no example, but the guards' own tests
	must(t, fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
		// chaos's example reads a file of the project's, and runs unchanged in today's package.
		if err != nil || entry.Name() != "example_test.go" || strings.HasPrefix(path, "examples/") || strings.HasPrefix(path, "chaos/") {
			return err
		}
		moved := filepath.Join(module, "manual", path)
		must(t, os.MkdirAll(filepath.Dir(moved), 0o750))
		return os.Rename(filepath.Join(source, path), moved)
	}))
	var sums []byte
	for _, dir := range []string{module, compat.Root(), filepath.Join(compat.Root(), "examples")} {
		text, err := os.ReadFile(filepath.Join(dir, "go.sum"))
		must(t, err)
		sums = append(sums, text...)
	}
	must(t, os.WriteFile(filepath.Join(module, "go.sum"), sums, 0o600))
	compat.Run(t, module, "go", "mod", "edit", "-replace", "github.com/redfence/redfence="+compat.Root())

	out := compat.Run(t, module, "go", "test", "-mod=mod", "-buildvcs=false", "-vet=off", fmt.Sprint("-race=", compat.Race()), "-v", "./...")
	if passed := strings.Count(out, "--- PASS: Example"); passed != 13 {
		t.Fatalf("%d examples passed:\n%s", passed, out)
	}
}
