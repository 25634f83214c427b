package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the history is larger than %d MiB", MaxBytes>>20)
	}
	f := file{History: new(History)}
	err = json.Unmarshal(data, &f)
	switch {
	case f.Format > Format: // first, since a later format need not fit these types
		return nil, fmt.Errorf("the history has format %d, and this program reads format %d", f.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("not a whole history in JSON (UTF-8, no byte order mark): %w", err)
	case f.Format != Format:
		return nil, errors.New(`not a history: it has no "format"`)
	}
	if err := f.validate(); err != nil {
		return nil, err
	}
	return f.History, nil
}

func (h *History) validate() error {
	run := h.Run
	switch {
	case run.Masters < 1 || run.Masters > quorum.MaxVoters:
		return fmt.Errorf("run: masters is %d, not 1 to %d", run.Masters, quorum.MaxVoters)
	case run.Clients < 1 || run.Clients > MaxClients:
		return fmt.Errorf("run: clients is %d, not 1 to %d", run.Clients, MaxClients)
	case run.MaxTTL <= 0 || run.MaxTTL > maxTime:
		return fmt.Errorf("run: max_ttl is %v", run.MaxTTL)
	}
	return errors.Join(
		prefix("run: healed and end", Span{run.Healed, run.End}.validate()),
		each("starts", h.Starts, func(s Start) error { return Span{s.At, s.At}.validate() }),
		each("stalls", h.Stalls, Span.validate),
		each("faults", h.Faults, Fault.validate),
		each("acquires", h.Acquires, Acquire.validate),
		each("accesses", h.Accesses, Access.validate),
	)
}

func each[T any](list string, records []T, validate func(T) error) error {
	for i, record := range records {
		if err := validate(record); err != nil {
			return prefix(fmt.Sprintf("%s[%d]", list, i), err)
		}
	}
	return nil
}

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
