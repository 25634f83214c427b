package wire

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
)

const (
	handleHead = "rf2_"
	// MaxHandle is above the length of the handle of the largest set.
	MaxHandle = 2 << 20
)

// A Handle is what an heir needs to know of a lease. It is no secret: whoever
// can reach the masters can read the same there.
type Handle struct {
	Prefix          string
	Value           Value // with the token as its vote
	Names           []string
	Permits, Permit int
	TTL, Longest    time.Duration // as acquired, and the longest asked for since
	Until           time.Time
}

// String returns one word of letters, digits, - and _.
func (h Handle) String() string {
	var data []byte
	for _, n := range []int64{int64(h.Permits), int64(h.Permit), h.TTL.Milliseconds(), h.Longest.Milliseconds(), h.Until.UnixMilli()} {
		data = binary.AppendUvarint(data, uint64(n))
	}
	for _, text := range append([]string{h.Prefix, h.Value.String()}, h.Names...) {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	return handleHead + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

var errDamagedHandle = errors.New("the handle is damaged or cut short")

// ParseHandle reads what [Handle.String] wrote, with any space around it.
func ParseHandle(text string) (h Handle, err error) {
	if len(text) > MaxHandle {
		return h, fmt.Errorf("the handle has %d bytes; the limit is %d", len(text), MaxHandle)
	}
	text, ok := strings.CutPrefix(strings.TrimSpace(text), handleHead)
	if !ok {
		return h, errors.New("not a handle: one starts with " + handleHead)
	}
	data, err := base64.RawURLEncoding.Strict().DecodeString(text)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return h, errDamagedHandle
	}
	data = data[:end]
	number := func(most int64) int64 {
		n, size := binary.Uvarint(data)
		if ok = ok && size > 0 && n <= uint64(most); !ok {
			return 0
		}
		data = data[size:]
		return int64(n)
	}
	h.Permits, h.Permit = int(number(MaxNames)), int(number(MaxNames-1))
	h.TTL = time.Duration(number(longestTime.Milliseconds())) * time.Millisecond
	h.Longest = time.Duration(number(longestTime.Milliseconds())) * time.Millisecond
	h.Until = time.UnixMilli(number(MaxToken))
	var texts []string
	for ok && len(data) > 0 && len(texts) < 2+MaxNames {
		size := number(2 * MaxText)
		if ok = ok && size <= int64(len(data)); ok {
			texts, data = append(texts, string(data[:size])), data[size:]
		}
	}
	if !ok || len(data) > 0 || len(texts) < 3 || h.Permit >= max(h.Permits, 1) {
		return Handle{}, errDamagedHandle
	}
	h.Prefix, h.Names = texts[0], texts[2:]
	if h.Value, ok = ParseValue(texts[1]); !ok {
		return Handle{}, errDamagedHandle
	}
	return h, nil
}
