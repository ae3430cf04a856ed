package bufferpool

import "sync"

// FreeList keeps objects that are slow to create, such as events, between uses. Its zero
// value is empty, and goroutines may share it.
type FreeList[T any] struct {
	mu   sync.Mutex
	idle []T
}

// Take returns an idle object, or else a new one.
func (l *FreeList[T]) Take(create func() (T, error)) (T, error) {
	l.mu.Lock()
	last := len(l.idle) - 1
	if last < 0 {
		l.mu.Unlock()
		return create()
	}
	defer l.mu.Unlock()
	object := l.idle[last]
	l.idle = l.idle[:last]
	return object, nil
}

// Put makes an object idle.
func (l *FreeList[T]) Put(object T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, object)
}

// Drain empties the list, and returns the objects for the caller to destroy.
func (l *FreeList[T]) Drain() (idle []T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	idle, l.idle = l.idle, nil
	return idle
}
