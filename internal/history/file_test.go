package history_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

// fixture is a real run. It must open unchanged for as long as format 1 is read.
func fixture(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func TestFormat1StillOpensAndIsWrittenTheSame(t *testing.T) {
	stored := fixture(t)
	for _, text := range []string{stored, "\n" + strings.ReplaceAll(stored, "\n", "\r\n\r\n")} {
		h, err := history.Read(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if results := check.All(h, time.Minute); check.Overall(results) != check.Held {
			t.Errorf("got %+v", results)
		}
		var again strings.Builder
		if err := history.Write(&again, h); err != nil || again.String() != stored {
			t.Errorf("written again it differs (%v):\n%s", err, &again)
		}
	}
}

func TestDamagedHistoryIsRefusedWithItsCause(t *testing.T) {
	stored := fixture(t)
	edit := func(from, to string) string { return strings.Replace(stored, from, to, 1) }
	for want, text := range map[string]string{
		"not a whole history":     stored[:len(stored)/2],
		"unexpected end":          "",
		"byte order mark":         "\ufeff" + stored,
		`no "format"`:             "{}",
		"has format 2":            `{"format":2,"run":"of another shape"}`,
		"masters is 0":            edit(`"masters":3`, `"masters":0`),
		`unknown kind "meteor"`:   edit(`"kind":"pause-client"`, `"kind":"meteor"`),
		`unknown outcome "maybe"`: edit(`"outcome":"ok"`, `"outcome":"maybe"`),
		"acquires[0]: the times":  edit(`"call":`, `"call":9999999`),
		"acquires[0]: the names":  edit(`"acquires":[`, `"acquires":[`+strings.Repeat("{},", 10_000)),
		"far shorter":             edit(`"accesses":[`, `"accesses":[`+strings.Repeat(`{"outcome":"ok"},`, 10_000)),
		"9 names; the limit is 8": edit(`["counter"],"call"`, `["1","2","3","4","5","6","7","8","9"],"call"`),
		"missing or repeated":     edit(`["counter"],"call"`, `["counter","counter"],"call"`),
	} {
		if _, err := history.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	if err := f.Truncate(history.MaxBytes + 1); err != nil {
		t.Fatal(err)
	}
	_, err = history.Read(f)
	if read, _ := f.Seek(0, io.SeekCurrent); read > 0 || err == nil || !strings.Contains(err.Error(), "larger than 1024 MiB") {
		t.Errorf("got %v after %d bytes", err, read)
	}
}

// FuzzRead wants every history that opens to survive a round trip and every check.
func FuzzRead(f *testing.F) {
	f.Add([]byte(fixture(f)))
	f.Add([]byte(`{"format":1,"run":{"masters":1,"clients":1,"max_ttl":1,"end":9},"starts":[{"at":1}],
"faults":[{"kind":"flush","end":2,"masters":[0]},{"kind":"clock-step","end":3,"masters":[0],"step":-5}],
"acquires":[{"names":["a"],"permits":1,"return":1,"outcome":"ok","token":2,"until":5},{"names":["a"],"permits":1,"call":2,"return":3,"outcome":"ok","token":1,"until":4}],
"accesses":[{"token":2,"write":true,"delta":1,"return":1,"outcome":"ok"},{"token":1,"call":1,"return":2,"outcome":"unknown"},{"token":1,"call":3,"return":4,"outcome":"ok"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := history.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		var stored bytes.Buffer
		if err := history.Write(&stored, h); err != nil {
			t.Fatal(err)
		}
		again, err := history.Read(&stored)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(h.Acquires, again.Acquires) || !reflect.DeepEqual(h.Accesses, again.Accesses) {
			t.Errorf("a round trip changed the operations of %s", data)
		}
		check.All(h, time.Second)
	})
}

func TestClockNeverDatesAMomentLate(t *testing.T) {
	clock := history.NewClock(history.NewOrigin())
	for range 10_000 {
		before := clock.Now()
		at := clock.At(time.Now())
		if after := clock.Now(); at > after || at < before-time.Second {
			t.Fatalf("a moment between %v and %v is dated %v", before, after, at)
		}
	}
}
