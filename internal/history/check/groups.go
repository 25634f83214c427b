package check

import (
	"iter"
	"maps"
	"slices"
)

// groups yields the records of each key, in the order of the keys, so that a
// history always gives the same findings.
func groups[T any](records []T, key func(T) string) iter.Seq2[string, []T] {
	byKey := make(map[string][]T)
	for _, record := range records {
		byKey[key(record)] = append(byKey[key(record)], record)
	}
	return func(yield func(string, []T) bool) {
		for _, k := range slices.Sorted(maps.Keys(byKey)) {
			if !yield(k, byKey[k]) {
				return
			}
		}
	}
}
