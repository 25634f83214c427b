package fencetest

import "sync"

// A Map is unguarded storage in memory. The zero value is empty.
type Map struct{ values sync.Map }

// Get returns the value of resource, or "".
func (m *Map) Get(resource string) string {
	value, _ := m.values.Load(resource)
	text, _ := value.(string)
	return text
}

// Set replaces the value of resource.
func (m *Map) Set(resource, value string) { m.values.Store(resource, value) }
