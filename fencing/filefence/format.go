package filefence

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/redfence/redfence/fencing"
)

// A fence file is one line: "redfence", the format, the tokens, and the CRC-32
// of the tokens' text. Without the checksum, a file that was cut short would
// read as a lower token.
//
// Format 1 has one token for both of a fence's. Format 2 is for a fence whose two
// differ, and release 1 refuses it, as it must: it would write without raising Written.
const (
	magic        = "redfence"
	oneToken     = "1"
	twoTokens    = "2"
	maxFenceSize = 1024
)

func formatFence(f fencing.Fence) []byte {
	format, tokens := oneToken, f.Highest.String()
	if f.Written != f.Highest {
		format, tokens = twoTokens, tokens+" "+f.Written.String()
	}
	return fmt.Appendf(nil, "%s %s %s %08x\n", magic, format, tokens, crc32.ChecksumIEEE([]byte(tokens)))
}

func parseFence(text []byte) (fencing.Fence, error) {
	fields := strings.Fields(string(text))
	if len(text) > maxFenceSize || len(fields) < 4 || fields[0] != magic {
		return fencing.Fence{}, fmt.Errorf("%w: not a fence file", fencing.ErrCorrupt)
	}
	highest, err := fencing.ParseToken(fields[2])
	f := fencing.Fence{Highest: highest, Written: highest}
	switch fields[1] {
	case oneToken:
	case twoTokens:
		f.Written, _ = fencing.ParseToken(fields[3]) // zero is valid; other text fails the comparison below
	default:
		return fencing.Fence{}, fmt.Errorf("%w: it has format %.10q, and this version reads formats %s and %s", fencing.ErrCorrupt, fields[1], oneToken, twoTokens)
	}
	if err != nil || f.Written > f.Highest || !slices.Equal(fields, strings.Fields(string(formatFence(f)))) {
		return fencing.Fence{}, fmt.Errorf("%w: its token and checksum do not agree", fencing.ErrCorrupt)
	}
	return f, nil
}

// readFence returns the fence in a file, or the zero fence if there is no such file.
func readFence(path string) (fencing.Fence, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fencing.Fence{}, nil
	}
	if err != nil {
		return fencing.Fence{}, err
	}
	if !info.Mode().IsRegular() {
		return fencing.Fence{}, fmt.Errorf("%q: %w: not a regular file", path, fencing.ErrCorrupt)
	}
	f, err := os.Open(path)
	if err != nil {
		return fencing.Fence{}, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxFenceSize+1))
	if err != nil {
		return fencing.Fence{}, err
	}
	fence, err := parseFence(text)
	if err != nil {
		return fencing.Fence{}, fmt.Errorf("%q: %w", path, err)
	}
	return fence, nil
}
