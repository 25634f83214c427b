package endpoint

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	for address, want := range map[string]string{
		"\tLocalHost:7001\r\n":                  "localhost:7001",
		"[::1]:7001":                            "[::1]:7001",
		"redis://localhost":                     "localhost:6379",
		"REDISS://u:p%40ss@127.0.0.1:7001/2":    "127.0.0.1:7001",
		"unix://u:secret@/run/redis.sock":       "/run/redis.sock",
		"redis+cluster://:secret@127.0.0.1:700": "127.0.0.1:700",
		"redis+sentinel://127.0.0.1:26379?master_name=a&password=secret": "127.0.0.1:26379/a",
	} {
		if got, err := ParseAll([]string{"", address}); err != nil || len(got) != 1 || got[0].Name != want {
			t.Errorf("%q: got %+v, %v; want %q", address, got, err, want)
		}
	}
}

func TestBadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, address := range []string{
		"secret", "localhost:secret", "localhost:0", ":7001", "secret@localhost:7001", "localhost:1,localhost:2",
		"http://:secret@localhost", "redis://:secret@localhost:port", "redis://:secret", "redis://u:1/secret@localhost",
		"redis://u:1#secret@localhost", "redis://u:1?secret@localhost", "redis://:secret%zz@localhost",
		"redis://:secret@localhost/db", "redis://:secret@localhost?nonsense=1", "redis+sentinel://:secret@localhost:1",
		"unix://u:1/secret@/run/redis.sock",
	} {
		if got, err := ParseAll([]string{address}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %+v, %v", address, got, err)
		}
	}
}
