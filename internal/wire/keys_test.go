package wire

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzParseValue(f *testing.F) {
	const attempt = "0123456789abcdef0123456789abcdef"
	for _, seed := range []string{"", "user:12:name", attempt + ":1800000000000001:host:1", attempt + ":0:", attempt + ":7:\xff\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if v, ok := ParseValue(s); ok && (v.Vote <= 0 || fmt.Sprintf("%s:%d:%s", v.Attempt, v.Vote, v.Owner) != s) {
			t.Fatalf("%q was read as %+v", s, v)
		}
		if v, ok := ParseValue(attempt + ":42:" + s); !ok || v != (Value{attempt, 42, s}) {
			t.Fatalf("the owner %q was read as %+v", s, v)
		}
	})
}

func TestServerErrorDropsAnEchoedPassword(t *testing.T) {
	err := ServerError("ERR unknown command 'auth', with args beginning with: 'hunter2' ")
	if !Is[*DeniedError](err) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %#v", err)
	}
}
