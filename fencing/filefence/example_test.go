package filefence_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "filefence")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "report.txt")

	fmt.Println(filefence.WriteFile(ctx, path, 33, []byte("draft"), 0o644))

	// The next holder's read is enough to shut the first one out.
	data, err := filefence.ReadFile(ctx, path, 34)
	fmt.Println(string(data), err)
	err = filefence.WriteFile(ctx, path, 33, []byte("too late"), 0o644)
	fmt.Println(errors.Is(err, fencing.ErrStale))
	// Output:
	// <nil>
	// draft <nil>
	// true
}
