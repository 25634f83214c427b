package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// A run writes more than leastBytes for each unit of a record's weight. Holding
// files to that keeps a check's memory in proportion to their size.
const (
	leastBytes = 40
	freeWeight = 1000
)

// A list is records that are checked as they are decoded. Decoded whole, a file
// of empty ones would take a hundred times its size before it was refused.
type list[T interface{ validate() error }] struct {
	records []T
	bad     error // what is wrong with the next record
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &l.records) // null, or an error
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for room := freeWeight + len(data)/leastBytes; l.bad == nil && decoder.More(); {
		var record T
		if err := decoder.Decode(&record); err != nil {
			return err
		}
		if room -= weight(record); room < 0 {
			l.bad = errors.New("the records are far shorter than any that a run writes")
		} else if l.bad = record.validate(); l.bad == nil {
			l.records = append(l.records, record)
		}
	}
	return nil
}

func (l *list[T]) validate(name string) error {
	return prefix(fmt.Sprintf("%s[%d]", name, len(l.records)), l.bad)
}

// weight is how many copies of a record a checker may hold.
func weight[T any](record T) int {
	switch r := any(record).(type) {
	case Acquire:
		return len(r.Names)
	case Access, Fault:
		return 1
	}
	return 0
}
