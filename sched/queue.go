package sched

import "sync/atomic"

// queue holds tasks of any class, and finds the most urgent one that a device can
// run in a step for each class. Its owner locks it.
type queue struct {
	classes []*classQueue
	size    int
	// deviceBits is the set of devices that can run something here.
	deviceBits uint64
}

// classQueue holds a queue's tasks of one class.
type classQueue struct {
	bucketQueue[ranked]
	class *class
	_     [cacheLine - 72]byte
}

// ranked is a task with its place in an order of arrival.
type ranked struct {
	task Task
	rank uint64
}

// end says which of equally urgent tasks comes first.
type end bool

const (
	oldest end = false
	newest end = true
)

func (e end) of(size int) int {
	if e == newest {
		return size - 1
	}
	return 0
}

func (q *queue) push(c *class, priority int, t ranked) {
	q.queueFor(c).push(priority, t)
	q.size++
	q.deviceBits |= c.deviceBits
}

func (q *queue) queueFor(c *class) *classQueue {
	for _, l := range q.classes {
		if l.class == c {
			return l
		}
	}
	l := &classQueue{class: c}
	q.classes = append(q.classes, l)
	return l
}

// first returns the class with the device's next task, or nil.
func (q *queue) first(d *device, e end) (best *classQueue) {
	if q.deviceBits&d.bit() == 0 {
		return nil
	}
	for _, l := range q.classes {
		if l.size > 0 && l.class.able[d.index] && l.precedes(best, e) {
			best = l
		}
	}
	return best
}

// precedes reports whether l's next task comes before other's. A nil queue comes last.
func (l *classQueue) precedes(other *classQueue, e end) bool {
	if l == nil || other == nil {
		return l != nil
	}
	a, b := l.top(), other.top()
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	return (a.at(e.of(a.size)).rank < b.at(e.of(b.size)).rank) == (e == oldest)
}

// take removes the next task of one of q's classes.
func (q *queue) take(l *classQueue, e end) Task {
	t := l.remove(e.of(l.top().size))
	if q.size--; l.size == 0 {
		q.deviceBits = 0
		for _, l := range q.classes {
			if l.size > 0 {
				q.deviceBits |= l.class.deviceBits
			}
		}
	}
	return t.task
}

// deviceMask shows which devices may find work behind a lock, so that idle workers
// poll without taking it. It is set with the lock held.
type deviceMask struct{ deviceBits atomic.Uint64 }

func (s *deviceMask) set(deviceBits uint64) {
	if s.deviceBits.Load() != deviceBits {
		s.deviceBits.Store(deviceBits)
	}
}

func (s *deviceMask) hasWork(d *device) bool { return s.deviceBits.Load()&d.bit() != 0 }
