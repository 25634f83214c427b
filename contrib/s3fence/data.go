package s3fence

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/redfence/redfence/fencing"
)

const partSize = 8 << 20

// knownSize returns how much is left in body, or zero if it cannot tell.
func knownSize(body io.Reader) (int64, error) {
	switch body := body.(type) {
	case interface{ Len() int }:
		return int64(body.Len()), nil
	case io.Seeker:
		start, err := body.Seek(0, io.SeekCurrent)
		if err != nil {
			return 0, nil //nolint:nilerr // a pipe is a file that cannot seek
		}
		end, _ := body.Seek(0, io.SeekEnd)
		_, err = body.Seek(start, io.SeekStart)
		return end - start, err
	}
	return 0, nil
}

func (g *Guard) tooLarge() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, g.maxSize)
}

// parts cuts a body into pieces that the SDK can sign, and send again.
type parts struct {
	guard *Guard
	body  io.Reader
	size  int64
	bytes.Buffer
}

// next reads the next part into the buffer, and reports whether it is the last.
func (p *parts) next() (last bool, err error) {
	p.Reset()
	n, err := io.CopyN(p, p.body, min(partSize, p.guard.maxSize-p.size+1))
	switch p.size += n; {
	case p.size > p.guard.maxSize:
		return false, p.guard.tooLarge()
	case err == nil:
		return false, nil
	case err == io.EOF: //nolint:errorlint // only the bare value is a clean end
		return true, nil
	}
	return false, fmt.Errorf("reading the body: %w", err)
}

// upload stores body at key. The SDK's transfer manager has no stable version,
// and a library that used it would break when its users upgraded.
func (g *Guard) upload(ctx context.Context, key string, body io.Reader) error {
	p := &parts{guard: g, body: body}
	last, err := p.next()
	if err != nil {
		return err
	}
	if last {
		_, err := g.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &g.bucket, Key: &key, Body: bytes.NewReader(p.Bytes())})
		return err
	}

	// The SDK adds this checksum to parts by itself, and an upload has to announce it.
	var checksum types.ChecksumAlgorithm
	if g.client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenSupported {
		checksum = types.ChecksumAlgorithmCrc32
	}
	upload, err := g.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &g.bucket, Key: &key, ChecksumAlgorithm: checksum})
	if err != nil {
		return err
	}
	if err = g.uploadParts(ctx, key, upload.UploadId, checksum, p); err != nil {
		ctx, cancel := cleanUpContext(ctx)
		defer cancel()
		_, _ = g.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &g.bucket, Key: &key, UploadId: upload.UploadId})
	}
	return err
}

// uploadParts starts with the part that p holds.
func (g *Guard) uploadParts(ctx context.Context, key string, id *string, checksum types.ChecksumAlgorithm, p *parts) error {
	var done types.CompletedMultipartUpload
	for last := false; p.Len() > 0; {
		part := types.CompletedPart{PartNumber: aws.Int32(int32(len(done.Parts) + 1))}
		out, err := g.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &g.bucket, Key: &key, UploadId: id, PartNumber: part.PartNumber, ChecksumAlgorithm: checksum, Body: bytes.NewReader(p.Bytes()),
		})
		if err != nil {
			return err
		}
		if part.ETag = out.ETag; checksum != "" {
			part.ChecksumCRC32 = out.ChecksumCRC32
		}
		if done.Parts = append(done.Parts, part); last {
			break
		}
		if last, err = p.next(); err != nil {
			return err
		}
	}
	_, err := g.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: &g.bucket, Key: &key, UploadId: id, MultipartUpload: &done})
	return err
}

// sweep deletes the data that a write with token has replaced. After a holder's
// first write it also deletes a page of what older ones left when they died, which
// no fence can name any more. Data with this token or a higher may be on its way in.
func (g *Guard) sweep(ctx context.Context, key string, token fencing.Token, replaced dataID) {
	ctx, cancel := cleanUpContext(ctx)
	defer cancel()
	remove := func(data dataID) {
		_, _ = g.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &g.bucket, Key: aws.String(data.key(key))})
	}
	if replaced != plain {
		remove(replaced)
	}
	if replaced.token() == token {
		return
	}
	prefix := key + dataInfix
	page, err := g.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &g.bucket, Prefix: &prefix})
	if err != nil {
		return
	}
	for _, object := range page.Contents {
		if data := dataID(strings.TrimPrefix(aws.ToString(object.Key), prefix)); data.token() != 0 && data.token() < token {
			remove(data)
		}
	}
}
