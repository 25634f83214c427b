package filefence_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

// files is a store in which a function gives each resource's path.
type files func(resource string) string

// byPath is the store whose resources are paths.
var byPath files = func(path string) string { return path }

// byDigest takes any name, which a file system does not.
func byDigest(t *testing.T) files {
	dir := t.TempDir()
	return func(resource string) string {
		return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(resource))))
	}
}

func (path files) Read(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return orEmpty(filefence.ReadFile(ctx, path(resource), token))
}

func (path files) Write(ctx context.Context, resource string, token fencing.Token, value string) error {
	return filefence.WriteFile(ctx, path(resource), token, []byte(value), 0o644)
}

func orEmpty(data []byte, err error) (string, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

func file(t *testing.T, path ...string) fencetest.Resource {
	return fencetest.Resource{T: t, Store: byPath, Name: filepath.Join(path...)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	t.Parallel()
	fencetest.Contract(t, byDigest(t))
}

func TestFormat1(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	file(t, dir, "report").Fixture()
}

func TestLostUpdate(t *testing.T) {
	t.Parallel()
	path := byDigest(t)
	fencetest.LostUpdate(t, path, fencetest.Unguarded{
		Get: func(_ context.Context, resource string) (string, error) { return orEmpty(os.ReadFile(path(resource))) },
		Set: func(_ context.Context, resource, value string) error {
			return os.WriteFile(path(resource), []byte(value), 0o600)
		},
	})
}
