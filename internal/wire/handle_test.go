package wire

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"testing"
	"time"
)

func FuzzParseHandle(f *testing.F) {
	sample := Handle{
		Prefix: "app:", Value: Value{NewAttemptID("app:", true, time.Unix(1.8e9, 0), 7), 1.8e15, "a:\xff\n"}, Names: []string{"a", "b c"},
		Permits: 3, Permit: 2, TTL: time.Second, Longest: time.Minute, Until: time.UnixMilli(1.8e12),
	}
	if got, err := ParseHandle(sample.String() + " \r\n"); err != nil || !reflect.DeepEqual(got, sample) {
		f.Fatalf("got %+v, %v", got, err)
	}
	data, _ := base64.RawURLEncoding.DecodeString(sample.String()[len(handleHead):])
	f.Add(data[:len(data)-crc32.Size])
	f.Add([]byte(sample.String()))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The second has a good checksum, so that the parser behind it is reached.
		signed := binary.BigEndian.AppendUint32(data[:len(data):len(data)], crc32.ChecksumIEEE(data))
		for _, text := range []string{string(data), handleHead + base64.RawURLEncoding.EncodeToString(signed)} {
			h, err := ParseHandle(text)
			if err != nil {
				continue
			}
			if again, err := ParseHandle(h.String()); err != nil || !reflect.DeepEqual(again, h) || len(h.Names) == 0 || h.TTL < 0 {
				t.Fatalf("%q was read as %+v, and then as %+v, %v", text, h, again, err)
			}
		}
	})
}
