// Package s3fence reads and writes objects in S3 behind a fencing token.
//
// S3 can make a write depend on one thing, the ETag of the object that it
// replaces, and an ETag follows the body alone. So a token in an object's
// metadata would stop nobody. Instead the tokens are the body of a small object,
// KEY.fence, which also names the object that holds the contents. A write uploads
// KEY.fence-data-ID, then switches the fence to it with a conditional request.
//
// Every program has to read through a guard, since nothing is written at KEY
// itself. An object that is already there is served until the first write, and is
// never changed or deleted.
//
// The store has to check a condition and write in one atomic step, and to show
// each finished write to every later read.
package s3fence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/redfence/redfence/fencing"
)

const (
	maxSize = 64 << 30 // S3 takes 10,000 parts
	maxKey  = 900      // S3 takes 1,024 bytes, with the suffix

	fenceSuffix = ".fence"
	dataInfix   = ".fence-data-"
	probeInfix  = ".fence-probe-"
)

var (
	// ErrNotFound means that a read recorded its token and found no object. It is
	// not fs.ErrNotExist, which a missing file of credentials would match too.
	ErrNotFound = errors.New("no such object")

	// ErrTooLarge means that a body is past the limit: see [WithMaxSize].
	ErrTooLarge = errors.New("the body is too large")

	// ErrUnsupported means that the store does not honour conditional writes, so
	// nothing can be fenced in it.
	ErrUnsupported = errors.New("the store does not honour conditional writes")
)

// A Guard fences the objects of one bucket. It is safe for concurrent use.
//
// It needs the rights to get, put, delete and list objects, and to abort an
// upload. Its first call tries the store's conditions on a scratch object.
type Guard struct {
	client  *s3.Client
	bucket  string
	maxSize int64
	invalid error // why the settings cannot be used
	probed  atomic.Bool
}

// An Option changes a setting of a [Guard].
type Option struct{ apply func(*Guard) }

// WithMaxSize lowers the limit on a body, which is 64 GiB, to n bytes.
func WithMaxSize(n int64) Option { return Option{func(g *Guard) { g.maxSize = n }} }

// New returns a guard that uses client, and never changes it. If a setting is
// invalid, every method returns an error that names it.
func New(client *s3.Client, bucket string, opts ...Option) *Guard {
	g := &Guard{client: client, bucket: bucket, maxSize: maxSize}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(g)
		}
	}
	switch {
	case g.maxSize < 1 || g.maxSize > maxSize:
		g.invalid = fmt.Errorf("max size %d: want 1 to %d", g.maxSize, int64(maxSize))
	case bucket == "":
		g.invalid = errors.New("the bucket has no name")
	case client == nil:
		g.invalid = errors.New("the client is nil")
	}
	return g
}

// Get records token for key and returns the object's contents as a stream, which
// the caller closes, or returns [fencing.ErrStale]. If the object is missing, the
// token is recorded all the same and the error matches [ErrNotFound].
//
// The stream never shows a later write, but one may end it with an error.
func (g *Guard) Get(ctx context.Context, key string, token fencing.Token) (io.ReadCloser, error) {
	body, err := g.get(ctx, key, token, fencing.Exclusive)
	return body, failure("reading", key, err)
}

// GetShared is [Guard.Get] for a holder of a shared lock. Only a later Get or Put
// makes token stale. It records token too, so it needs the same rights.
func (g *Guard) GetShared(ctx context.Context, key string, token fencing.Token) (io.ReadCloser, error) {
	body, err := g.get(ctx, key, token, fencing.Shared)
	return body, failure("reading", key, err)
}

// Put records token for key and replaces the object's contents with body, or
// returns [fencing.ErrStale]. It reads body once, 8 MiB at a time. A later
// holder's access during the upload makes it stale too.
//
// Whatever fails, the object has all of its old contents or all of the new.
// After a network error or the end of ctx it may have either.
func (g *Guard) Put(ctx context.Context, key string, token fencing.Token, body io.Reader) error {
	return failure("writing", key, g.put(ctx, key, token, body))
}

func (g *Guard) get(ctx context.Context, key string, token fencing.Token, access fencing.Access) (io.ReadCloser, error) {
	if err := g.check(ctx, key, token); err != nil {
		return nil, err
	}
	var missing dataID
	for range maxAttempts {
		r, err := g.admit(ctx, key, token, access)
		if err != nil {
			return nil, err
		}
		object, err := g.getObject(ctx, r.data.key(key))
		switch {
		case err == nil:
			return object.Body, nil
		case !isMissing(err):
			return nil, err
		case r.data == plain:
			return nil, fmt.Errorf("%w: %w", ErrNotFound, err)
		case r.data == missing:
			return nil, fmt.Errorf("%w: it names %q, which is gone", fencing.ErrCorrupt, r.data.key(key))
		}
		missing = r.data // a write has replaced it since, unless the fence still names it
	}
	return nil, errCrowded
}

func (g *Guard) put(ctx context.Context, key string, token fencing.Token, body io.Reader) error {
	if err := g.check(ctx, key, token); err != nil {
		return err
	}
	if body == nil {
		return errors.New("the body is nil")
	}
	if size, err := knownSize(body); err != nil || size > g.maxSize {
		return cmp.Or(err, g.tooLarge())
	}
	base, err := g.admit(ctx, key, token, fencing.Exclusive)
	if err != nil {
		return err
	}
	data := newDataID(token)
	if err := g.upload(ctx, data.key(key), body); err != nil {
		return err
	}
	replaced, err := g.commit(ctx, key, token, base, data)
	switch {
	case err == nil:
		g.sweep(ctx, key, token, replaced)
	case errors.Is(err, fencing.ErrStale): // after any other error the fence may name it
		g.discard(ctx, data.key(key))
	}
	return err
}

// check refuses a call that cannot work, before anything is sent.
func (g *Guard) check(ctx context.Context, key string, token fencing.Token) error {
	switch {
	case key == "" || len(key) > maxKey || !utf8.ValidString(key):
		return fmt.Errorf("a key is 1 to %d bytes of UTF-8", maxKey)
	case strings.HasSuffix(key, fenceSuffix) || strings.Contains(key, fenceSuffix+"-"):
		return fmt.Errorf("keys that end in %[1]s or hold %[1]s- are kept for fences", fenceSuffix)
	}
	return cmp.Or(g.invalid, fencing.Check(key, token, 0), ctx.Err())
}

func failure(step, key string, err error) error {
	if err == nil || errors.Is(err, fencing.ErrStale) { // which names the key
		return err
	}
	return fmt.Errorf("s3fence: %s %.100q: %w", step, key, err)
}
