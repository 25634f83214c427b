package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/redfence/redfence/quorum"
)

// Format is the version of the stored form.
const Format = 1

// Limits of a stored history. A default run of an hour stays well below them.
const (
	MaxBytes   = 1 << 30
	MaxClients = 64
	maxNames   = 8 // of one acquire
	maxTime    = 365 * 24 * time.Hour
)

type file struct {
	Format int `json:"format"`
	*History
}

// Write stores h as one JSON document with one record a line, which suits grep.
func Write(w io.Writer, h *History) error {
	data, err := json.Marshal(file{Format, h})
	if err != nil {
		return err
	}
	// Quotes inside strings are escaped, so these match only between records.
	for _, first := range []string{`{"client":`, `{"kind":`} {
		data = bytes.ReplaceAll(data, []byte(first), []byte("\n"+first))
	}
	_, err = w.Write(append(data, '\n'))
	return err
}

// Read loads what [Write] stored, and refuses a history that no run could
// have recorded.
func Read(r io.Reader) (*History, error) {
	data, err := readAll(r)
	if err != nil {
		return nil, err
	}
	var f struct {
		Format   int           `json:"format"`
		Run      Run           `json:"run"`
		Starts   list[Start]   `json:"starts"`
		Faults   list[Fault]   `json:"faults"`
		Stalls   list[Span]    `json:"stalls"`
		Acquires list[Acquire] `json:"acquires"`
		Accesses list[Access]  `json:"accesses"`
	}
	err = json.Unmarshal(data, &f)
	switch {
	case f.Format > Format: // first, since a later format need not fit these types
		return nil, fmt.Errorf("the history has format %d, and this program reads format %d", f.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("not a whole history in JSON (UTF-8, no byte order mark): %w", err)
	case f.Format != Format:
		return nil, errors.New(`not a history: it has no "format"`)
	}
	if err := errors.Join(
		prefix("run", f.Run.validate()), f.Starts.validate("starts"), f.Faults.validate("faults"), f.Stalls.validate("stalls"),
		f.Acquires.validate("acquires"), f.Accesses.validate("accesses"),
	); err != nil {
		return nil, err
	}
	return &History{
		Run: f.Run, Starts: f.Starts.records, Faults: f.Faults.records, Stalls: f.Stalls.records,
		Acquires: f.Acquires.records, Accesses: f.Accesses.records,
	}, nil
}

var errTooLarge = fmt.Errorf("the history is larger than %d MiB", MaxBytes>>20)

func readAll(r io.Reader) ([]byte, error) {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
			return nil, errTooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	return data, err
}

func (r Run) validate() error {
	switch {
	case r.Masters < 1 || r.Masters > quorum.MaxVoters:
		return fmt.Errorf("masters is %d, not 1 to %d", r.Masters, quorum.MaxVoters)
	case r.Clients < 1 || r.Clients > MaxClients:
		return fmt.Errorf("clients is %d, not 1 to %d", r.Clients, MaxClients)
	case r.MaxTTL <= 0 || r.MaxTTL > maxTime:
		return fmt.Errorf("max_ttl is %v", r.MaxTTL)
	}
	return prefix("healed and end", Span{r.Healed, r.End}.validate())
}

func (s Start) validate() error { return Span{s.At, s.At}.validate() }

func prefix(where string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", where, err)
}

func (s Span) validate() error {
	if s.Start < 0 || s.End < s.Start || s.End > maxTime {
		return fmt.Errorf("the times %v and %v are out of order or out of range", s.Start, s.End)
	}
	return nil
}

func (o Outcome) validate() error {
	if o != OK && o != Refused && o != Unknown {
		return fmt.Errorf("unknown outcome %q", o)
	}
	return nil
}

func (f Fault) validate() error {
	if !slices.Contains(FaultKinds(), f.Kind) {
		return fmt.Errorf("unknown kind %q", f.Kind)
	}
	if f.Step.Abs() > maxTime {
		return fmt.Errorf("the step %v is out of range", f.Step)
	}
	return f.Span.validate()
}

func (a Acquire) validate() error {
	if len(a.Names) > maxNames {
		return fmt.Errorf("it has %d names; the limit is %d", len(a.Names), maxNames)
	}
	if len(a.Names) == 0 || len(slices.Compact(slices.Sorted(slices.Values(a.Names)))) != len(a.Names) {
		return fmt.Errorf("the names %q are missing or repeated", a.Names)
	}
	return errors.Join(a.Outcome.validate(), Span{a.Call, a.Return}.validate(), a.Valid().validate())
}

func (a Access) validate() error {
	if a.Shared && a.Write {
		return errors.New("a write cannot be shared")
	}
	return errors.Join(a.Outcome.validate(), Span{a.Call, a.Return}.validate())
}
