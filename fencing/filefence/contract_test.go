package filefence_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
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

func (path files) ReadShared(ctx context.Context, resource string, token fencing.Token) (string, error) {
	return orEmpty(filefence.ReadFileShared(ctx, path(resource), token))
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

func TestFormat2(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/format2")))
	file(t, dir, "report").SharedFixture()
}

// Release 1 takes only the very line that it would write itself.
func TestBesideRelease1(t *testing.T) {
	r := file(t, t.TempDir(), "data")
	line := func(token fencing.Token) string {
		return fmt.Sprintf("redfence 1 %d %08x\n", token, crc32.ChecksumIEEE([]byte(token.String())))
	}
	r.BesideRelease1(func(token fencing.Token, value string) error {
		var highest fencing.Token
		if text, err := os.ReadFile(r.Name + ".fence"); err == nil {
			if _, err := fmt.Sscanf(string(text), "redfence 1 %d", &highest); err != nil || string(text) != line(highest) {
				return fencing.ErrCorrupt
			}
		}
		if err := fencing.Check(r.Name, token, highest); err != nil {
			return err
		}
		return errors.Join(os.WriteFile(r.Name+".fence", []byte(line(token)), 0o600), os.WriteFile(r.Name, []byte(value), 0o600))
	})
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
