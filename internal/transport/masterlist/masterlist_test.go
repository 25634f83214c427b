package masterlist

import (
	"slices"
	"strings"
	"testing"

	"github.com/redfence/redfence/internal/transport/endpoint"
)

var spellings = []string{
	"a:1,[::1]:2,redis://u:p%23@c:3",
	"a:1 [::1]:2\tredis://u:p%23@c:3",
	" a:1, [::1]:2 ;\u00a0redis://u:p%23@c:3, ",
	"\ufeff# ours\r\na:1 # rack 1, row 2\r\n\r\n[::1]:2\r#b:9\rredis://u:p%23@c:3\r\n",
	`"a:1", '[::1]:2', “redis://u:p%23@c:3”`,
	"export REDFENCE_MASTERS='a:1,[::1]:2,redis://u:p%23@c:3'\n",
}

func TestEverySpellingGivesTheSameList(t *testing.T) {
	want := []string{"a:1", "[::1]:2", "redis://u:p%23@c:3"}
	for _, text := range spellings {
		if got, err := Parse(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("Parse(%q) = %q, %v", text, got, err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		", \n# none":                    "names no master",
		"a:1\n\nb":                      "line 3: not one address",
		"a:1,b:70000":                   "master 2 in the list: the port",
		"a\x00:\x001\x00":               "UTF-8",
		"redis://a:1?colour=red":        "colour",
		"redis://u:p#@c:3":              "percent-encode",
		strings.Repeat(" ", maxBytes+1): "1 MiB",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.30q): %v; want %q", text, err, want)
		}
	}
	if _, err := ReadFile("redis://u:hunter2@a:1"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("ReadFile of a URL: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings {
		f.Add(text, "")
	}
	for _, inside := range []string{",", "/", "?", "#", "@", "%", " ", "&", ":1/", " #", "\n"} {
		f.Add("", inside)
	}
	f.Fuzz(func(t *testing.T, text, inside string) {
		if addrs, err := Parse(text); err == nil {
			if parsed, err := endpoint.ParseAll(addrs); err != nil || len(parsed) != len(addrs) {
				t.Errorf("the client refuses %q: %v", addrs, err)
			}
			if again, err := Parse(strings.Join(addrs, ",")); err != nil || !slices.Equal(again, addrs) {
				t.Errorf("%q reads back as %q, %v", addrs, again, err)
			}
		}

		const secret = "hunter2"
		for _, password := range []string{secret + inside + secret, "12" + inside + secret} {
			for _, list := range []string{
				"redis://user:" + password + "@a:1", "user:" + password + "@a:1",
				"redis+sentinel://a:1?master_name=m&password=" + password,
			} {
				if _, err := Parse(list); err != nil && strings.Contains(err.Error(), secret) {
					t.Errorf("Parse(%q) shows the password: %v", list, err)
				}
			}
		}
	})
}
