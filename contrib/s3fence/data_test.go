package s3fence_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/redfence/redfence/contrib/s3fence"
	"github.com/redfence/redfence/fencing"
)

const part = 8 << 20

// stream is a body that cannot seek or tell its size. Its N is what is left.
func stream(size int64) *io.LimitedReader {
	return &io.LimitedReader{R: rand.NewChaCha8([32]byte{}), N: size}
}

func TestBodyIsStreamedAPartAtATime(t *testing.T) {
	t.Parallel()
	for size, checksums := range map[int64]aws.RequestChecksumCalculation{
		part:     aws.RequestChecksumCalculationWhenRequired,
		part + 5: aws.RequestChecksumCalculationWhenSupported,
	} {
		b, body, sent := newBucket(t), stream(size), int64(0)
		b.guard = s3fence.New(newClient(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("partNumber") {
				if sent += r.ContentLength; r.ContentLength > part || size-body.N != sent {
					t.Errorf("%d bytes were read to send %d", size-body.N, sent)
				}
			}
			return send(r)
		}, func(o *s3.Options) { o.RequestChecksumCalculation = checksums }), b.name, s3fence.WithMaxSize(size))
		must(t, b.guard.Put(t.Context(), "k", 1, body))

		want := make([]byte, size)
		_, err := io.ReadFull(stream(size), want)
		must(t, err)
		if got, err := b.Read(t.Context(), "k", 2); err != nil || got != string(want) || sent != size {
			t.Errorf("of %d bytes, %d were sent in parts and %d came back: %v", size, sent, len(got), err)
		}
		b.has(2)
	}
}

func TestFailedBodyChangesNothingButTheToken(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	r := b.key("k")
	r.Accepts(1, "kept")
	for i, c := range []struct {
		limit int64
		body  io.Reader
		want  error
	}{
		{10, stream(1 << 40), s3fence.ErrTooLarge},
		{part + 1, stream(1 << 40), s3fence.ErrTooLarge},
		{10, io.MultiReader(stream(5), iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF},
	} {
		token := fencing.Token(i + 2)
		is(t, b.through(send, s3fence.WithMaxSize(c.limit)).guard.Put(t.Context(), "k", token, c.body), c.want)
		r.Refuses(token-1, token)
		r.Holds(token, "kept")
		b.has(2)
	}
	is(t, b.guard.Put(t.Context(), "k", 1, iotest.ErrReader(errors.New("a stale writer's body was read"))), fencing.ErrStale)
}

func TestKnownSizePastTheLimitIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	b := newBucket(t).through(send, s3fence.WithMaxSize(4))
	path := filepath.Join(t.TempDir(), "body")
	must(t, os.WriteFile(path, []byte("12345"), 0o600))
	file, err := os.Open(path)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	for _, body := range []io.Reader{strings.NewReader("12345"), bytes.NewBufferString("12345"), file} {
		is(t, b.guard.Put(t.Context(), "k", 1, body), s3fence.ErrTooLarge)
	}
	b.has(0)

	_, err = file.Seek(1, io.SeekStart)
	must(t, err)
	must(t, b.guard.Put(t.Context(), "k", 1, file))
	b.key("k").Holds(1, "2345")

	pipe, end, err := os.Pipe()
	must(t, err)
	_, err = end.WriteString("pipe")
	must(t, errors.Join(err, end.Close(), b.guard.Put(t.Context(), "k", 1, pipe), pipe.Close()))
	b.key("k").Holds(1, "pipe")
}
