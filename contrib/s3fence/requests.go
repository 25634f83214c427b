package s3fence

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const cleanUpTimeout = 5 * time.Second

func (g *Guard) getObject(ctx context.Context, key string) (*s3.GetObjectOutput, error) {
	quiet := func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true }
	return g.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &g.bucket, Key: &key}, quiet)
}

// getText reads no more of an object than a record can need.
func (g *Guard) getText(ctx context.Context, key string) (text, etag string, err error) {
	object, err := g.getObject(ctx, key)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = object.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(object.Body, maxRecordSize+1))
	return string(body), aws.ToString(object.ETag), err
}

// putIf writes text at key if the object there has etag, or if etag is empty and
// there is none. It returns the new ETag.
func (g *Guard) putIf(ctx context.Context, key, etag, text string, opts ...func(*s3.Options)) (string, error) {
	in := &s3.PutObjectInput{Bucket: &g.bucket, Key: &key, Body: strings.NewReader(text)}
	if etag == "" {
		in.IfNoneMatch = aws.String("*")
	} else {
		in.IfMatch = &etag
	}
	out, err := g.client.PutObject(ctx, in, opts...)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.ETag), nil
}

// discard deletes an object that no fence names. If that fails, only space is lost.
func (g *Guard) discard(ctx context.Context, key string) {
	ctx, cancel := cleanUpContext(ctx)
	defer cancel()
	_, _ = g.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &g.bucket, Key: &key})
}

// cleanUpContext outlasts ctx for a while, since its end is a common reason to clean up.
func cleanUpContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*types.NoSuchKey](err) // a missing bucket is a 404 too
	return missing
}

// lostRace reports whether a conditional write was refused, or gave way to another.
func lostRace(err error) bool {
	return status(err) == http.StatusPreconditionFailed || status(err) == http.StatusConflict
}

func status(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}
