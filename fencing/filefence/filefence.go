// Package filefence reads and replaces files behind a fencing token. It is safe
// across processes, and after one of them is killed at any point.
//
// The file stays a plain file, which other programs may read. Beside it the
// package keeps NAME.fence, which holds the highest tokens, and NAME.fence-lock,
// on which calls take turns. NAME.fence-temp exists during a write. Move or
// delete these only while nothing uses the file.
//
// A process that is suspended in the middle of a call keeps its turn until it
// resumes or dies. Others wait for it until their contexts end, so give them
// deadlines.
package filefence

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/redfence/redfence/fencing"
)

// A wait for a file lock cannot be cancelled, so a call polls for it.
const pollInterval = 2 * time.Millisecond

// ReadFile records token for the file at path and returns the file's contents,
// or returns [fencing.ErrStale]. If the file is missing from its folder, the
// token is recorded all the same and the error matches [fs.ErrNotExist].
func ReadFile(ctx context.Context, path string, token fencing.Token) (data []byte, err error) {
	return read(ctx, path, token, fencing.Exclusive)
}

// ReadFileShared is [ReadFile] for a holder of a shared lock. Only a later
// ReadFile or [WriteFile] makes token stale. It records token too, so it needs
// the right to write in the file's folder.
func ReadFileShared(ctx context.Context, path string, token fencing.Token) ([]byte, error) {
	return read(ctx, path, token, fencing.Shared)
}

func read(ctx context.Context, path string, token fencing.Token, access fencing.Access) (data []byte, err error) {
	err = guard(ctx, path, token, access, 0o666, func(t target) error {
		data, err = os.ReadFile(t.path)
		return err
	})
	return data, err
}

// WriteFile records token for the file at path and replaces the file with data,
// or returns [fencing.ErrStale]. Whatever fails, the file holds all of its old
// contents or all of the new, and never the new without their token.
//
// A new file gets perm, less the umask, and an old one keeps its permissions.
// Either belongs to the caller afterwards. Symbolic links are followed and
// kept; other hard links keep the old contents.
func WriteFile(ctx context.Context, path string, token fencing.Token, data []byte, perm fs.FileMode) error {
	return guard(ctx, path, token, fencing.Exclusive, perm, func(t target) error {
		return t.replace(t.path, data, perm)
	})
}

// guard runs use in the file's turn, once token is on disk. A crash between
// the two leaves a raised fence and the old contents, just as a read does.
func guard(ctx context.Context, path string, token fencing.Token, access fencing.Access, perm fs.FileMode, use func(target) error) error {
	if err := fencing.Check(path, token, 0); err != nil {
		return err
	}
	t, err := locate(path)
	if err == nil {
		err = refuseSpecial(t.path + lockSuffix)
	}
	if err != nil {
		return fmt.Errorf("filefence: %w", err)
	}
	// The lock has a file of its own, since a lock on a file that is replaced
	// would stay with the old one.
	perm = t.sidePerm(perm)
	turn := flock.New(t.path+lockSuffix, flock.SetPermissions(perm))
	if _, err := turn.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("filefence: waiting for %q: %w", turn.Path(), err)
	}
	defer func() { _ = turn.Unlock() }()

	if err := refuseSpecial(t.path); err != nil { // the wait may have been long
		return fmt.Errorf("filefence: %w", err)
	}
	fence, err := readFence(t.path + fenceSuffix)
	if err != nil {
		return fmt.Errorf("filefence: %w", err)
	}
	next, err := fence.Admit(path, token, access)
	if err != nil {
		return err
	}
	if next != fence {
		err = t.replace(t.path+fenceSuffix, formatFence(next), perm)
	} else {
		err = t.syncFolder() // whoever recorded this token may have died before this step
	}
	if err == nil {
		err = use(t)
	}
	if err != nil {
		return fmt.Errorf("filefence: %w", err)
	}
	return nil
}
