// Package cache has a map of bounded size, for answers that can be worked out again.
package cache

import "sync"

// Map holds up to Max entries, and starts again from empty when it is full. That costs a hit
// nothing, where a least-recently-used order would cost each one a write. The zero Map holds
// 1024 entries. It is for one goroutine.
type Map[K comparable, V any] struct {
	Max     int
	entries map[K]V
}

const defaultMax = 1024

// Get returns the value of a key, if the map still has it.
func (m *Map[K, V]) Get(key K) (V, bool) {
	value, ok := m.entries[key]
	return value, ok
}

// Put sets the value of a key.
func (m *Map[K, V]) Put(key K, value V) {
	if n := len(m.entries); n == 0 || n == m.Max || m.Max == 0 && n == defaultMax {
		if _, replaces := m.entries[key]; !replaces {
			m.entries = map[K]V{}
		}
	}
	m.entries[key] = value
}

// Delete removes a key.
func (m *Map[K, V]) Delete(key K) { delete(m.entries, key) }

// Clear removes all keys.
func (m *Map[K, V]) Clear() { m.entries = nil }

// Shared is a Map of the default size that goroutines may share. The zero value is ready to use.
type Shared[K comparable, V any] struct {
	mu      sync.Mutex
	entries Map[K, V]
}

// Get returns the value of a key, if the map still has it.
func (s *Shared[K, V]) Get(key K) (V, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries.Get(key)
}

// Put sets the value of a key.
func (s *Shared[K, V]) Put(key K, value V) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Put(key, value)
}

// Of returns the value of a key, from compute if the map lacks it. No lock is held meanwhile,
// so two goroutines may both compute it.
func (s *Shared[K, V]) Of(key K, compute func() V) V {
	value, ok := s.Get(key)
	if !ok {
		value = compute()
		s.Put(key, value)
	}
	return value
}
