package s3fence_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/redfence/redfence/contrib/s3fence"
)

func Example() {
	ctx := context.Background()
	client := s3.New(s3.Options{ // an S3 server on this machine; yours may come from s3.NewFromConfig
		BaseEndpoint: aws.String("http://127.0.0.1:" + os.Getenv("S3_PORT")),
		UsePathStyle: true,
		Region:       "us-east-1",
		Credentials:  credentials.NewStaticCredentialsProvider("redfence", "redfence-secret", ""),
	})
	guard := s3fence.New(client, "reports")
	fmt.Println(guard.Put(ctx, "daily.csv", 33, strings.NewReader("draft")))

	// The next holder's read is enough to shut the first one out.
	body, err := guard.Get(ctx, "daily.csv", 34)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(body)
	fmt.Println(string(text), err)
	fmt.Println(guard.Put(ctx, "daily.csv", 33, strings.NewReader("too late")))
	// Output:
	// <nil>
	// draft <nil>
	// stale fencing token: 33 is below 34, already seen for "daily.csv"
}
