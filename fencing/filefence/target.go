package filefence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	fenceSuffix = ".fence"
	lockSuffix  = ".fence-lock"
	tempSuffix  = ".fence-temp"

	maxLinks = 40
)

// A target is a fenced file, which need not exist. Its path holds no symbolic
// link, so every way to spell it leads to the same fence.
type target struct{ path string }

// locate follows links by hand because the last one may lead to a file that is
// yet to be written.
func locate(path string) (target, error) {
	for range maxLinks {
		// Split, unlike Dir and Join, leaves "link/.." for the system to resolve.
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			// Not wrapped: ErrNotExist tells a reader that its token was recorded.
			return target{}, fmt.Errorf("the folder of %q: %s", path, err.Error())
		}
		path = filepath.Join(folder, name)

		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && info.Mode().IsRegular():
			if ext := strings.ToLower(filepath.Ext(name)); slices.Contains([]string{fenceSuffix, lockSuffix, tempSuffix}, ext) {
				return target{}, fmt.Errorf("%q: names that end in %s are kept for fences", path, ext)
			}
			return target{path}, nil
		case err != nil:
			return target{}, err
		case info.Mode()&fs.ModeSymlink == 0:
			return target{}, notRegular(path)
		}
		if path, err = os.Readlink(path); err != nil {
			return target{}, err
		}
		if !filepath.IsAbs(path) {
			path = folder + string(filepath.Separator) + path
		}
	}
	return target{}, fmt.Errorf("%q: too many symbolic links", path)
}

func notRegular(path string) error { return fmt.Errorf("%q is not a regular file", path) }

// refuseSpecial fails if path leads to anything but a regular file. Opening a
// pipe or a device can block, and no context would end that.
func refuseSpecial(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return notRegular(path)
	}
	return nil
}

// sidePerm returns the permissions for a new fence or lock file. They follow
// the file's own, so that someone who may not read it cannot take its turn.
func (t target) sidePerm(ifMissing fs.FileMode) fs.FileMode {
	if info, err := os.Stat(t.path); err == nil {
		ifMissing = info.Mode()
	}
	return ifMissing&0o666 | 0o600
}

// replace puts data at path, which is the target or its fence, in one durable
// step. The caller has the turn, so one temporary name serves every write, and
// killed writers leave no more than one file behind.
func (t target) replace(path string, data []byte, perm fs.FileMode) error {
	old, err := os.Stat(path)
	if err == nil {
		perm = old.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp := t.path + tempSuffix
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if old != nil {
		err = f.Chmod(perm) // undo the umask
	}
	if err == nil {
		_, err = f.Write(data)
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	return t.syncFolder()
}

// syncFolder makes renames outlast a power cut. Windows has no such call.
func (t target) syncFolder() error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(filepath.Dir(t.path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
