// Package masterlist reads a list of masters as people type it. No error that
// it returns holds a password.
package masterlist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/redfence/redfence/internal/transport/endpoint"
)

// maxBytes is far above fifteen addresses with their comments.
const maxBytes = 1 << 20

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	comment = regexp.MustCompile(`(^|[\s\pZ\x{FEFF},;])#.*`)
	// assignment is how the line that redfence dev prints begins.
	assignment = regexp.MustCompile(`^[\s\x{FEFF}]*(export\s+)?REDFENCE_MASTERS=`)
)

// isSeparator includes what cannot be seen, such as a byte order mark.
func isSeparator(r rune) bool {
	return r == ',' || r == ';' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
}

// Parse returns the addresses in text. Commas, semicolons, spaces or lines
// separate them, quotes around them are dropped, and # starts a comment.
func Parse(text string) ([]string, error) {
	if len(text) > maxBytes {
		return nil, errors.New("the list is longer than 1 MiB")
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("the list is not plain text: save it as UTF-8")
	}
	var addrs []string
	lines := lineEnd.Split(text, -1)
	for i, line := range lines {
		line = assignment.ReplaceAllString(comment.ReplaceAllString(line, ""), "")
		for field := range strings.FieldsFuncSeq(line, isSeparator) {
			addr := strings.Trim(field, `"'“”‘’`)
			if addr == "" {
				continue
			}
			addrs = append(addrs, addr)
			if err := check(addr, text); err != nil {
				if len(lines) > 1 {
					return nil, fmt.Errorf("line %d: %w", i+1, err)
				}
				return nil, fmt.Errorf("master %d in the list: %w", len(addrs), err)
			}
		}
	}
	if len(addrs) == 0 {
		return nil, errors.New("the list names no master")
	}
	return addrs, nil
}

// check returns what is wrong with one address from a list.
func check(addr, list string) error {
	_, err := endpoint.ParseAll([]string{addr})
	if err == nil {
		return nil
	}
	// A separator in a password splits it, and the URL parser quotes the parts
	// that it takes for something else. So no cause is passed on from such a list.
	if strings.Contains(addr, "://") && (strings.Contains(list, "@") || strings.Contains(strings.ToLower(list), "password")) {
		return errors.New("the URL is malformed: check its scheme, port and options, and percent-encode characters such as / ? # @ % & , ; and spaces in a password")
	}
	return errors.Unwrap(err) // without the place in a list of one
}

// ReadFile returns the addresses in a file, which is written as for [Parse].
func ReadFile(path string) ([]string, error) {
	text, err := readStart(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(path, "://") {
		return nil, fmt.Errorf("this is a URL, and the name of a file is needed: %w", pathErr.Err)
	}
	if err != nil {
		return nil, err
	}
	return Parse(string(text))
}

func readStart(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxBytes+1))
}
