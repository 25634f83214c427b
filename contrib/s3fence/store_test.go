package s3fence_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/redfence/redfence/contrib/s3fence"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/daemon"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

var server = daemon.S3("reports") // the example's bucket

func TestMain(m *testing.M) {
	defer server.Stop()
	if err := server.Start(); err != nil {
		log.Panic(err)
	}
	_, port, err := net.SplitHostPort(server.Addr())
	if err := errors.Join(err, os.Setenv("S3_PORT", port)); err != nil { // for the example
		log.Panic(err)
	}
	m.Run()
}

// A hook stands between a client and the server.
type hook func(*http.Request) (*http.Response, error)

var send hook = (&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}).Do

func newClient(through hook, opts ...func(*s3.Options)) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + server.Addr()),
		UsePathStyle: true,
		Region:       "us-east-1",
		Credentials:  credentials.NewStaticCredentialsProvider(daemon.S3Key, daemon.S3Secret, ""),
		HTTPClient:   smithyhttp.ClientDoFunc(through),
		Retryer:      retry.AddWithMaxBackoffDelay(retry.NewStandard(), 1),

		// As in a client from config.LoadDefaultConfig.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenSupported,
	}, opts...)
}

// A bucket is a store whose resources are keys.
type bucket struct {
	t     *testing.T
	name  string
	plain *s3.Client
	guard *s3fence.Guard
}

func newBucket(t *testing.T) bucket {
	b := bucket{t: t, name: strings.ToLower(rand.Text()), plain: newClient(send)}
	_, err := b.plain.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &b.name})
	must(t, err)
	return b.through(send)
}

// through returns the bucket behind another guard.
func (b bucket) through(h hook, opts ...s3fence.Option) bucket {
	b.guard = s3fence.New(newClient(h), b.name, opts...)
	return b
}

func (b bucket) key(name string) fencetest.Resource {
	return fencetest.Resource{T: b.t, Store: b, Name: name}
}

func (b bucket) Read(ctx context.Context, key string, token fencing.Token) (string, error) {
	return orEmpty(b.guard.Get(ctx, key, token))
}

func (b bucket) ReadShared(ctx context.Context, key string, token fencing.Token) (string, error) {
	return orEmpty(b.guard.GetShared(ctx, key, token))
}

func (b bucket) Write(ctx context.Context, key string, token fencing.Token, value string) error {
	return b.guard.Put(ctx, key, token, strings.NewReader(value))
}

func orEmpty(body io.ReadCloser, err error) (string, error) {
	if errors.Is(err, s3fence.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(body)
	return string(text), errors.Join(err, body.Close())
}

// byDigest takes any name, which S3 does not.
type byDigest struct{ bucket }

func digest(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

func (b byDigest) Read(ctx context.Context, name string, token fencing.Token) (string, error) {
	return b.bucket.Read(ctx, digest(name), token)
}

func (b byDigest) ReadShared(ctx context.Context, name string, token fencing.Token) (string, error) {
	return b.bucket.ReadShared(ctx, digest(name), token)
}

func (b byDigest) Write(ctx context.Context, name string, token fencing.Token, value string) error {
	return b.bucket.Write(ctx, digest(name), token, value)
}

// object reads past the guard.
func (b bucket) object(key string) string {
	b.t.Helper()
	out, err := b.plain.GetObject(b.t.Context(), &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	must(b.t, err)
	text, err := orEmpty(out.Body, nil)
	must(b.t, err)
	return text
}

// store writes past the guard.
func (b bucket) store(key, text string) {
	b.t.Helper()
	_, err := b.plain.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: strings.NewReader(text)})
	must(b.t, err)
}

// has expects so many objects, and no unfinished upload. It returns their keys.
func (b bucket) has(objects int) (keys []string) {
	b.t.Helper()
	list, err := b.plain.ListObjectsV2(b.t.Context(), &s3.ListObjectsV2Input{Bucket: &b.name})
	must(b.t, err)
	for _, object := range list.Contents {
		keys = append(keys, *object.Key)
	}
	open, err := b.plain.ListMultipartUploads(b.t.Context(), &s3.ListMultipartUploadsInput{Bucket: &b.name})
	must(b.t, err)
	if len(keys) != objects || len(open.Uploads) > 0 {
		b.t.Fatalf("the bucket has %q and %d open uploads, want %d objects", keys, len(open.Uploads), objects)
	}
	return keys
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}
