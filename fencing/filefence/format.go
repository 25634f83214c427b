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

// A fence file is one line: "redfence", the format, the token, and the CRC-32
// of the token's digits. Without the checksum, a file that was cut short would
// read as a lower token.
const (
	magic        = "redfence"
	format       = "1"
	maxFenceSize = 1024
)

func formatFence(token fencing.Token) []byte {
	return fmt.Appendf(nil, "%s %s %d %08x\n", magic, format, token, crc32.ChecksumIEEE([]byte(token.String())))
}

func parseFence(text []byte) (fencing.Token, error) {
	fields := strings.Fields(string(text))
	if len(text) > maxFenceSize || len(fields) < 3 || fields[0] != magic {
		return 0, fmt.Errorf("%w: not a fence file", fencing.ErrCorrupt)
	}
	if fields[1] != format {
		return 0, fmt.Errorf("%w: it has format %.10q, and this version reads format %s", fencing.ErrCorrupt, fields[1], format)
	}
	token, err := fencing.ParseToken(fields[2])
	if err != nil || !slices.Equal(fields, strings.Fields(string(formatFence(token)))) {
		return 0, fmt.Errorf("%w: its token and checksum do not agree", fencing.ErrCorrupt)
	}
	return token, nil
}

// readFence returns the token in a fence file, or zero if there is no such file.
func readFence(path string) (fencing.Token, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%q: %w: not a regular file", path, fencing.ErrCorrupt)
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxFenceSize+1))
	if err != nil {
		return 0, err
	}
	token, err := parseFence(text)
	if err != nil {
		return 0, fmt.Errorf("%q: %w", path, err)
	}
	return token, nil
}
