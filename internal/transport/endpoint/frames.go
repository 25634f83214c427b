package endpoint

import (
	"bytes"
	"errors"
	"strconv"
)

const (
	// maxReply bounds the memory of one reply. Only a scan of very many readers comes near it.
	maxReply = 64 << 20
	// What go-redis sets aside for each item of a list, and each pair of a map.
	itemSize, pairSize = 16, 64
	// maxHeader is longer than any line that announces a length.
	maxHeader = 24
)

var errHugeReply = errors.New("sent a reply of more than 64 MiB, or one that is not from Redis")

// frames follows the replies on a connection. go-redis allocates whatever length
// a reply announces, and a program does not survive running out of memory.
type frames struct {
	line    []byte // the start of the line that is arriving
	payload int    // bytes left of a string
	owed    int    // items left of the reply's lists
	size    int    // of the reply, counting what it has announced
}

// take reads the next bytes from the server.
func (f *frames) take(p []byte) error {
	for len(p) > 0 {
		if f.payload > 0 {
			n := min(f.payload, len(p))
			f.payload, p = f.payload-n, p[n:]
			continue
		}
		part, rest, ended := bytes.Cut(p, []byte{'\n'})
		f.line = append(f.line, part[:min(len(part), maxHeader-len(f.line))]...)
		if f.size, p = f.size+len(part)+1, rest; f.size > maxReply || ended && !f.endLine() {
			return errHugeReply
		}
	}
	return nil
}

// endLine counts what a whole line announces, and reports whether that is within bounds.
func (f *frames) endLine() bool {
	line := f.line
	f.line, f.owed = f.line[:0], max(f.owed-1, 0)
	if len(line) == 0 {
		return false
	}
	switch kind := line[0]; kind { // go-redis talks RESP3 to Sentinels
	case '+', '-', ':', '_', ',', '#', '(':
	case '$', '!', '=', '*', '~', '>', '%':
		n, err := strconv.Atoi(string(bytes.TrimSuffix(line[1:], []byte{'\r'})))
		switch {
		case err != nil || n > maxReply || len(line) == maxHeader:
			return false
		case n < 0: // nil
		case kind == '$' || kind == '!' || kind == '=':
			f.payload, f.size = n+len("\r\n"), f.size+n
		case kind == '%':
			f.owed, f.size = f.owed+2*n, f.size+n*pairSize
		default:
			f.owed, f.size = f.owed+n, f.size+n*itemSize
		}
	default:
		return false
	}
	if f.size > maxReply {
		return false
	}
	if f.owed == 0 {
		f.size = 0
	}
	return true
}
